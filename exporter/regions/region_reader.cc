#include "exporter/regions/region_reader.h"

#include <fcntl.h>

#include <atomic>

#include "pmu/base/text.h"

namespace exporter {
namespace {

// The metrics register of Intel's top-down events holds fractions, not counts.
bool IsUserReadable(const GroupSpec& group) {
  return std::all_of(group.events.begin(), group.events.end(), [](const pmu::Event& event) {
    return event.kind == pmu::Source::Kind::kCore && !event.needs_slots;
  });
}

}  // namespace

RegionReader::~RegionReader() {
  if (handover_ == 0) return;
  thread_.probe->Send({.version = kProbeVersion,
                       .kind = kProbeStop,
                       .thread = thread_.probe_token,
                       .number = handover_},
                      {});
}

bool RegionReader::HandOver(std::vector<const GroupSpec*> groups,
                            std::span<const pmu::Group* const> opened) {
  groups_ = std::move(groups);
  if (groups_.empty()) return true;
  static std::atomic<std::uint32_t> handovers = 0;
  ProbeMessage message{.version = kProbeVersion,
                       .kind = kProbeCount,
                       .thread = thread_.probe_token,
                       .number = ++handovers};
  const pmu::UniqueFd file(::memfd_create("pmu-regions", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  std::vector<int> descriptors = {file.get()};
  std::vector<std::size_t> sizes;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    message.group_sizes[i] = sizes.emplace_back(groups_[i]->events.size());
    if (IsUserReadable(*groups_[i])) message.user_readable |= 1U << i;
    descriptors.insert(descriptors.end(), opened[i]->descriptors().begin(),
                       opened[i]->descriptors().end());
  }
  // Sealed, so that the client cannot cut it short under our reads.
  const std::size_t size = RegionMemory::SizeFor(sizes);
  if (::ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0 ||
      mapping_.emplace(file.get(), size).bytes().empty() ||
      !thread_.probe->Send(message, descriptors)) {
    return false;
  }
  memory_.emplace(mapping_->bytes(), std::move(sizes));
  handover_ = message.number;
  return true;
}

void RegionReader::KeepRowsOf(const RegionReader& old) {
  if (old.thread_.labels->text != thread_.labels->text) return;
  for (const auto& [region, outlet] : old.outlets_) OutletFor(region);
}

// Null if the region's name has not arrived, or the target is full.
DeltaAccumulator* RegionReader::OutletFor(std::uint64_t region) {
  if (const auto known = outlets_.find(region); known != outlets_.end()) return &known->second;
  std::string name = thread_.probe->RegionName(region);
  if (name.empty()) return nullptr;
  Labels::Pairs pairs = thread_.labels->pairs;
  pairs.emplace_back("code_region", std::move(name));
  const std::shared_ptr<const Labels> labels = MakeLabels(std::move(pairs));
  is_over_limit_ =
      ledger_.regions >= ledger_.most_regions ||
      (ledger_.rows().size() >= ledger_.most_regions && !ledger_.rows().contains(labels->text));
  if (is_over_limit_) return nullptr;
  ++ledger_.regions;
  Series& row = ledger_.RowFor(labels, "");
  row.thread = thread_.labels->text;
  row.packets.Add(0, 0);
  return &outlets_.try_emplace(region, layout_, groups_, row, ledger_).first->second;
}

void RegionReader::Read(pmu::Nanos now, bool goes_on) {
  if (!memory_) return;
  // A record whose region cannot be shown yet waits, with all that it has counted.
  for (const std::size_t count = memory_->RecordCount(); by_record_.size() < count;) {
    DeltaAccumulator* outlet = OutletFor(memory_->RegionOf(by_record_.size()));
    if (outlet == nullptr || pmu::Contains(by_record_, outlet)) break;
    outlet->BeginAt(read_at_);
    by_record_.push_back(outlet);
  }
  read_at_ = now;
  std::vector<DeltaAccumulator::Share> shares;
  for (std::size_t record = 0; record < by_record_.size(); ++record) {
    const RegionMemory::RegionDelta& delta = memory_->Read(record);
    shares.assign(delta.groups.begin(), delta.groups.end());
    by_record_[record]->row().packets.Add(delta.packets, delta.calls);
    by_record_[record]->Add(shares, goes_on);
  }
  if (outlets_.size() == by_record_.size()) return;
  // Rows that were kept, and have not been entered since, stay as they are.
  static constexpr std::array<std::uint64_t, kProbeMaxEvents> kNothing{};
  shares.assign(groups_.size(), pmu::GroupDelta{.counts = kNothing});
  for (auto& [region, outlet] : outlets_) outlet.Add(shares, goes_on);
}

void RegionReader::Detach() {
  for (auto& [region, outlet] : outlets_) outlet.Detach();
  ledger_.regions -= outlets_.size();
  --ledger_.region_threads[thread_.labels->text];
}

void RegionReader::Survey(const GroupMember& member, const absl::Status& starvation,
                          BundleHealth& outcome) const {
  if (!memory_) {
    return outcome.Miss(
        pmu::Problem(pmu::BundleStatus::kNoMatch,
                     "its probe takes no messages; check that the program is not stopped"));
  }
  if (!memory_->IsTaken() && read_at_ - started_at_ > std::chrono::seconds(1)) {
    return outcome.Miss(pmu::Problem(pmu::BundleStatus::kFdLimit,
                                     "a probe did not take its groups. Raise that program's limit "
                                     "on descriptors, or check that it is not stopped"));
  }
  if (is_over_limit_) {
    outcome.Miss(pmu::Problem(pmu::BundleStatus::kFdLimit,
                              "the target has as many regions as max_instances and max_series "
                              "allow. Raise those, or select less"));
  }
  for (const auto& [region, outlet] : outlets_) {
    if (outlet.IsStarved(member)) {
      outcome.Miss(starvation);
    } else {
      outcome.counting = 1;
    }
  }
}

}  // namespace exporter
