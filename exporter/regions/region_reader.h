#pragma once

#include "exporter/base/mapping.h"
#include "exporter/discover/finder.h"
#include "exporter/plan/bundle_health.h"
#include "exporter/regions/region_memory.h"
#include "exporter/series/delta_accumulator.h"

namespace exporter {

// Hands a thread's groups to its probe, and pours what the thread then writes into a row for each
// region. It reads no group, and so interrupts nobody.
class RegionReader {
 public:
  RegionReader(const Instance& thread, const GroupLayout& layout, SeriesStore& ledger,
               pmu::Nanos now)
      : thread_(thread), layout_(layout), ledger_(ledger), read_at_(now), started_at_(now) {
    ++ledger.region_threads[thread.labels->text];
  }
  ~RegionReader();

  // False if it should be tried again with a new tap.
  bool HandOver(std::vector<const GroupSpec*> groups, std::span<const pmu::Group* const> opened);

  // Keeps the rows of a retired tap, so that their totals last through a reload or a stop.
  void KeepRowsOf(const RegionReader& old);

  void Read(pmu::Nanos now, bool goes_on);
  void Detach();
  void Survey(const GroupMember& member, const absl::Status& starvation,
              BundleHealth& outcome) const;

 private:
  DeltaAccumulator* OutletFor(std::uint64_t region);

  const Instance& thread_;
  const GroupLayout& layout_;
  SeriesStore& ledger_;
  std::vector<const GroupSpec*> groups_;
  std::uint32_t handover_ = 0;
  std::optional<Mapping> mapping_;
  std::optional<RegionMemory> memory_;
  std::map<std::uint64_t, DeltaAccumulator> outlets_;  // By region.
  std::vector<DeltaAccumulator*> by_record_;
  pmu::Nanos read_at_;
  const pmu::Nanos started_at_;
  bool is_over_limit_ = false;
};

}  // namespace exporter
