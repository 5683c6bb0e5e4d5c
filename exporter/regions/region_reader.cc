#include "exporter/regions/region_reader.h"

#include <fcntl.h>

#include <atomic>

#include "pmu/base/text.h"

namespace exporter {
namespace {

// Whether the thread can read the group from the PMU's registers. Intel's top-down events cannot be
// read so, because their register holds fractions and not counts.
bool IsUserReadable(const GroupSpec& spec) {
  return std::all_of(spec.events.begin(), spec.events.end(), [](const pmu::Event& event) {
    return event.kind == pmu::Source::Kind::kCore && !event.needs_slots;
  });
}

}  // namespace

RegionReader::RegionReader(std::shared_ptr<InstanceGroups> groups, ProbeLink link, pmu::Nanos now)
    : groups_(std::move(groups)),
      specs_(groups_->OpenSpecs()),
      link_(std::move(link)),
      started_at_(now),
      read_at_(now) {
  if (!specs_.empty() && !HandOverGroups()) groups_->RequestReopening();
}

RegionReader::~RegionReader() {
  DisableGroups();
  if (handover_number_ == 0) return;
  link_.client->Send({.version = kProbeVersion,
                      .kind = kProbeStop,
                      .thread = link_.thread_token,
                      .number = handover_number_},
                     {});
}

bool RegionReader::HandOverGroups() {
  static std::atomic<std::uint32_t> handovers = 0;
  ProbeMessage message{.version = kProbeVersion,
                       .kind = kProbeCount,
                       .thread = link_.thread_token,
                       .number = ++handovers};
  const pmu::UniqueFd file(::memfd_create("pmu-regions", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  std::vector<int> descriptors = {file.get()};
  std::vector<std::size_t> sizes;
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    message.group_sizes[i] = sizes.emplace_back(specs_[i]->events.size());
    if (IsUserReadable(*specs_[i])) message.user_readable |= 1U << i;
    const std::span<const int> of_group = groups_->open_groups()[i].group->descriptors();
    descriptors.insert(descriptors.end(), of_group.begin(), of_group.end());
  }
  // The file is sealed, because reading past the end of one that the client has shrunk would crash.
  const std::size_t size = RegionMemory::SizeFor(sizes);
  if (::ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0 ||
      mapping_.emplace(file.get(), size).bytes().empty() ||
      !link_.client->Send(message, descriptors)) {
    return false;
  }
  memory_.emplace(mapping_->bytes(), std::move(sizes));
  handover_number_ = message.number;
  return true;
}

void RegionReader::KeepRegionsOf(const RegionReader& old, RegionSeriesPool& pool,
                                 SeriesStore& store) {
  if (old.thread_labels().text != thread_labels().text) return;
  for (const std::uint64_t region : old.finished_regions_) AccumulatorFor(region, pool, store);
}

// Null if the region's name has not arrived yet, or the target is at its limit.
DeltaAccumulator* RegionReader::AccumulatorFor(std::uint64_t region, RegionSeriesPool& pool,
                                               SeriesStore& store) {
  if (const auto known = by_region_.find(region); known != by_region_.end()) return &known->second;
  std::string name = link_.client->RegionName(region);
  if (name.empty()) return nullptr;
  Series* own = pool.Acquire(store, thread_labels(), std::move(name));
  is_over_limit_ = own == nullptr;
  if (is_over_limit_) return nullptr;
  return &by_region_.try_emplace(region, groups_->layout(), specs_, *own, store).first->second;
}

void RegionReader::Read(RegionSeriesPool& pool, SeriesStore& store, pmu::Nanos now,
                        DeltaAccumulator::ReadKind kind) {
  if (!memory_) return;
  // A record that cannot have a series yet is left unread, so none of its counts are lost.
  for (const std::size_t count = memory_->RecordCount(); by_record_.size() < count;) {
    DeltaAccumulator* next = AccumulatorFor(memory_->RegionOf(by_record_.size()), pool, store);
    if (next == nullptr || pmu::Contains(by_record_, next)) break;
    next->BeginAt(read_at_);
    by_record_.push_back(next);
  }
  read_at_ = now;
  DeltaAccumulator::Deltas deltas;
  for (std::size_t record = 0; record < by_record_.size(); ++record) {
    const RegionMemory::RegionDelta& delta = memory_->Read(record);
    deltas.assign(delta.groups.begin(), delta.groups.end());
    by_record_[record]->series().packets.AddDeltas(delta.packets, delta.calls);
    by_record_[record]->Add(deltas, kind);
  }
  if (by_region_.size() == by_record_.size()) return;
  // A region that was taken over has no record until the thread enters it again. Adding zeros keeps
  // its series published.
  static constexpr std::array<std::uint64_t, kProbeMaxEvents> kZeros{};
  deltas.assign(specs_.size(), pmu::GroupDelta{.counts = kZeros});
  for (auto& [region, accumulator] : by_region_) accumulator.Add(deltas, kind);
}

void RegionReader::Finish(RegionSeriesPool& pool, SeriesStore& store, pmu::Nanos now) {
  Read(pool, store, now, DeltaAccumulator::ReadKind::kLast);
  for (const auto& [region, accumulator] : by_region_) finished_regions_.push_back(region);
  pool.Release(by_region_.size());
  by_record_.clear();
  by_region_.clear();
}

absl::Status RegionReader::HandoverProblem() const {
  if (!memory_) {
    return pmu::Problem(pmu::BundleStatus::kNoMatch,
                        "its probe takes no messages; check that the program is not stopped");
  }
  if (memory_->IsTakenByProbe() || read_at_ - started_at_ <= std::chrono::seconds(1)) return {};
  return pmu::Problem(pmu::BundleStatus::kFdLimit,
                      "a probe did not take its groups. Raise that program's limit on descriptors, "
                      "or check that it is not stopped");
}

void RegionReader::AddHealth(std::span<BundleHealth> bundles,
                             const absl::Status& starvation) const {
  groups_->AddProblems(bundles);
  const auto mark_all_missing = [&](const absl::Status& problem) {
    for (const GroupSpec* spec : specs_) {
      for (const GroupMember& member : spec->members)
        bundles[groups_->layout().entries[member.entry].bundle].MarkMissing(problem);
    }
  };
  if (const absl::Status problem = HandoverProblem(); !problem.ok())
    return mark_all_missing(problem);
  if (is_over_limit_) {
    mark_all_missing(pmu::Problem(pmu::BundleStatus::kFdLimit,
                                  "the target has as many regions as max_instances and max_series "
                                  "allow. Raise those, or select less"));
  }
  for (const auto& [region, accumulator] : by_region_) accumulator.AddHealth(bundles, starvation);
}

}  // namespace exporter
