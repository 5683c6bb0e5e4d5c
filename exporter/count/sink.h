#pragma once

#include <memory>
#include <set>
#include <string>

#include "exporter/base/unix_socket.h"
#include "exporter/discover/finder.h"
#include "exporter/plan/group_layout.h"
#include "exporter/series/delta_accumulator.h"
#include "exporter/series/report.h"

namespace exporter {

// What a target is to count: its configuration, after the commands have changed it.
struct TargetSpec {
  TargetConfig config;
  std::shared_ptr<const std::vector<TargetConfig>> all_targets;  // In the configuration's order.
  std::set<std::string> stopped_bundles;
  bool raw_counts = false;
  pmu::Nanos linger{};
  std::string probe_socket;
  Starvation starvation;
};

struct SpecAndLayout {
  std::shared_ptr<const TargetSpec> spec;
  std::shared_ptr<const GroupLayout> layout;

  // How many sets of labels fit within the target's max_series.
  std::size_t MaxLabelSets() const {
    return spec->config.max_series / layout->TimeSeriesPerInstance(spec->raw_counts);
  }
};

// A source's only way to a target's series, during one reading or commit.
class Sink {
 public:
  struct Occasion {
    pmu::Nanos now{};
    Deadline deadline{};
    bool is_reading = false;
    BundleChoice bundles;
    pmu::Nanos scrape_interval{};  // The longest among the scrapers. Zero if none is known.
  };

  Sink(const SpecAndLayout& of, SeriesStore& store, Occasion occasion)
      : target(of), at(std::move(occasion)), store_(store) {}

  Sink Under(const SpecAndLayout& earlier) const { return {earlier, store_, at}; }

  // For an instance that needs no descriptors, and that discovery has therefore not admitted.
  std::unique_ptr<Admission::Seat> Admit(const Instance& instance, Reasons& left_out) {
    return store_.admission().Request(*instance.labels, instance.user, 0, left_out);
  }

  // The instance counts while the result exists. Its first deltas may reach back to `since`.
  std::unique_ptr<DeltaAccumulator> Start(const Instance& instance,
                                          std::span<const GroupSpec* const> groups,
                                          std::optional<pmu::Nanos> since = {});

  void AddGaps(const Reasons& lost) { store_.gaps().Add(lost, at.now); }

  // CPU time that new instances have used before they were found.
  void AddTimeBeforeFound(std::uint64_t time);
  // CPU time of threads that began and ended between two rounds of discovery.
  void AddTimeOfUnseenThreads(std::uint64_t time);

  // For sources that count by themselves. Packets come first, if the source has any.
  void AddPackets(const absl::StatusOr<Report>& report);
  void AddEvents(const std::string& source, const absl::StatusOr<Report>& report);

  // `info` gets a series' labels and its present Series::info, and gives the new one.
  using InfoMaker = absl::FunctionRef<std::shared_ptr<const Labels>(
      const Labels&, const std::shared_ptr<const Labels>&)>;
  void SetInfos(InfoMaker info, bool only_missing);

  // Whether a reading has had a series whose labels' text starts like this.
  bool HasPublished(const std::string& prefix) const;

  // As TargetReport::packet_source, if a packet source has reported.
  const std::optional<Reason>& packet_source() const { return packet_source_; }

  const SpecAndLayout& target;
  const Occasion at;

 private:
  SeriesStore& store_;
  std::optional<Reason> packet_source_;
};

}  // namespace exporter
