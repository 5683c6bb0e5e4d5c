#include "exporter/bpf/charging/charge_account.h"

#include <climits>

namespace exporter {

ChargeAccount::ChargeAccount(std::shared_ptr<ChargeProgram> program, std::size_t index)
    : program_(std::move(program)),
      object_(program_->object()),
      index_(index),
      rows_(object_.Map("pmu_rows")),
      members_(object_.Map("pmu_members")),
      pairs_(object_, "pmu_pairs", ChargeProgram::kPairs) {}

bool ChargeAccount::AddRow(RowKey row) {
  const std::uint64_t key = KeyOf(row);
  const std::vector<std::uint64_t> empty(program_->row_words());
  return object_.Set(rows_, &key, empty.data(), "adding an instance", /*only_if_new=*/true);
}

void ChargeAccount::ReadRows(absl::FunctionRef<void(RowKey, Words)> visit) const {
  object_.ReadAll<std::uint64_t>(rows_, program_->row_words(), [&](std::uint64_t key, Words words) {
    if (IsOwn(key)) visit(IdIn(key), words);
  });
}

std::vector<std::uint64_t> ChargeAccount::RemoveRow(RowKey row) {
  const std::uint64_t key = KeyOf(row);
  std::vector<std::uint64_t> words(program_->row_words());
  if (!object_.Get(rows_, &key, words.data(), "reading an instance")) return {};
  object_.Remove(rows_, &key, "removing an instance");
  if ((row & kRowOfExec) != 0) RemoveMember(row);
  return words;
}

void ChargeAccount::ReadPairs(absl::FunctionRef<void(RowKey, RowKey, std::uint64_t)> visit) {
  if ((spec().features & kChargesCulprits) == 0) return;
  pairs_.Read([&](const ChargePair& pair) { return IsOwn(pair.victim); },
              [&](const ChargePair& pair, std::uint64_t time) {
                visit(IdIn(pair.victim), pair.culprit, time);
              });
}

bool ChargeAccount::SetMember(std::uint64_t id, std::uint64_t value) {
  const std::uint64_t key = KeyOf(id);
  return object_.Set(members_, &key, &value, "adding a cgroup or process");
}

void ChargeAccount::RemoveMember(std::uint64_t id) {
  const std::uint64_t key = KeyOf(id);
  object_.Remove(members_, &key, "removing an instance");
}

ChargeAccount::Processes ChargeAccount::ReadProcesses() const {
  Processes processes;
  object_.ReadAll<std::uint64_t>(members_, 1, [&](std::uint64_t key, Words row) {
    if (!IsOwn(key)) return;
    // The other keys are the addresses of processes that are exiting.
    if (IdIn(key) <= INT_MAX) {
      processes.members[static_cast<int>(IdIn(key))] = row[0];
    } else if (IdIn(key) == row[0]) {
      processes.undecided.insert(row[0]);
    }
  });
  return processes;
}

void ChargeAccount::IgnoreName(const std::string& name) {
  ChargeName key{.account = index_};
  name.copy(key.name, sizeof key.name);
  const std::uint64_t unused = 0;
  object_.Set(object_.Map("pmu_other_names"), &key, &unused, "ignoring a program");
}

std::uint64_t ChargeAccount::SumOverSlices(__u64 ChargeSlice::*field) const {
  std::uint64_t sum = 0;
  for (const ChargeSlice& slice : ReadSlices()) sum += slice.*field;
  return sum;
}

}  // namespace exporter
