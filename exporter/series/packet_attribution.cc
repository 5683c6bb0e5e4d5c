#include "exporter/series/packet_attribution.h"

#include "absl/strings/str_cat.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

std::string FirstFew(std::vector<std::string> names) {
  constexpr std::size_t kShown = 4;
  const std::size_t count = names.size();
  names.resize(std::min(count, kShown));
  for (std::string& name : names) name = pmu::Quoted(name);
  if (count > kShown) names.push_back(absl::StrCat(count - kShown, " more"));
  return pmu::JoinWords(names);
}

template <typename Ours, typename Theirs>
std::vector<std::string> KeysMissingFrom(const Theirs& theirs, const Ours& ours) {
  std::vector<std::string> missing;
  for (const auto& [key, value] : ours) {
    if (!theirs.contains(key)) missing.push_back(key);
  }
  return missing;
}

// The cycles of some workers over the packets of all would pass for a low cost.
absl::Status CheckWorkers(const PacketReading& reading, Scope scope, const PacketKeys& keys) {
  std::vector<std::string> outside;
  for (const PacketReading::Worker& worker : reading.workers) {
    const auto is_watched = [&](int cpu) { return keys.contains(absl::StrCat(cpu)); };
    if ((scope == Scope::kThread && !keys.contains(worker.name)) ||
        (scope == Scope::kCpu && !std::all_of(worker.cpus.begin(), worker.cpus.end(), is_watched)))
      outside.push_back(worker.name);
  }
  if (outside.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("its total is that of all workers, and the target leaves out ",
                   FirstFew(outside), "; select every worker, or add queues"));
}

}  // namespace

PacketSourceStatus Attribute(PacketReading& reading, const TargetConfig& target,
                             const PacketKeys& keys) {
  if (keys.empty()) return {reading.incomplete};
  if (reading.total) {
    const absl::Status status = CheckWorkers(reading, target.scope, keys);
    if (!status.ok()) reading.total.reset();
    return {status};
  }
  if (!reading.incomplete.ok()) return {reading.incomplete};
  const std::vector<std::string> unowned = KeysMissingFrom(keys, reading.by_instance);
  const std::vector<std::string> unfed = KeysMissingFrom(reading.by_instance, keys);
  const bool has_queues = !target.packets.queues.empty();
  if (unfed.size() == keys.size()) {
    return {absl::NotFoundError(absl::StrCat(has_queues ? "queues names " : "its threads are ",
                                             FirstFew(unowned), ", but the target has ",
                                             FirstFew(unfed), "; make them agree"))};
  }
  std::vector<std::string> shared;
  for (const auto& [key, bearers] : keys) {
    if (!bearers.AreOne(reading) && reading.by_instance.contains(key)) shared.push_back(key);
  }
  if (!shared.empty()) {
    return {absl::FailedPreconditionError(absl::StrCat(
        "several threads are named ", FirstFew(shared), "; select one process, as by pidfile"))};
  }
  if (!has_queues || unfed.empty()) return {};
  return {.note =
              absl::StrCat("none are known for ", FirstFew(unfed), ", which queues lacks",
                           unowned.empty() ? "" : "; the target lacks its ", FirstFew(unowned))};
}

}  // namespace exporter
