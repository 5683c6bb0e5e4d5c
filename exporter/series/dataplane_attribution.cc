#include "exporter/series/dataplane_attribution.h"

#include "absl/strings/str_cat.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

using pmu::BundleStatus;
using Sample = DataplaneTotals::Sample;
using Worker = DataplaneReading::Worker;

DataplaneTotals& TotalsOf(Series& series) {
  if (series.dataplane == nullptr) series.dataplane = std::make_unique<DataplaneTotals>();
  return *series.dataplane;
}

class DataplaneAttribution {
 public:
  DataplaneAttribution(const PacketReading& reading, const GroupLayout& layout, pmu::Nanos now,
                       SeriesStore& store)
      : reading_(reading),
        dataplane_(reading.dataplane),
        layout_(layout),
        time_(dataplane_.time.value_or(now)),
        store_(store) {}

  std::vector<std::string> Run() {
    for (auto& [text, series] : store_.by_labels()) {
      if (series.instances > 0) instances_[reading_.KeyOf(series.packet_key)] += series.instances;
    }
    const Sample whole = SumOfTarget();
    for (auto& [text, series] : store_.by_labels()) {
      if (series.instances > 0) TotalsOf(series).Update(SampleOf(series, whole));
    }
    if (layout_.scope != Scope::kRegion) TotalsOf(store_.whole_target()).Update(whole);
    return std::move(notes_);
  }

 private:
  // Null if the source has no such worker, or several instances go by its name.
  const Worker* WorkerOf(const Series& series) const {
    const std::string key = reading_.KeyOf(series.packet_key);
    const auto worker = dataplane_.by_instance.find(key);
    return worker != dataplane_.by_instance.end() && series.instances > 0 && instances_.at(key) == 1
               ? &worker->second
               : nullptr;
  }

  Sample CountsOf(const Series& series, const Worker* worker) const {
    Sample sample{
        .packets = series.packets.counts(), .generation = dataplane_.generation, .time = time_};
    if (worker == nullptr) return sample;
    sample.counts = worker->counts;
    if (worker->packets) sample.packets = {1, *worker->packets, worker->calls};
    return sample;
  }

  Sample SampleOf(const Series& series, const Sample& whole) {
    const Worker* worker = WorkerOf(series);
    Sample sample = CountsOf(series, worker);
    if (instances_.size() == 1 && series.instances == 1 && !sample.counts[pmu::kDrops])
      sample.counts[pmu::kDrops] = whole.counts[pmu::kDrops];
    for (std::size_t event = 0; event < pmu::kDataplaneEvents; ++event) {
      if (sample.counts[event] || !layout_.dataplane_events[event]) continue;
      if (event == pmu::kDrops && layout_.scope == Scope::kRegion) {
        sample.lacks[event] = pmu::Problem(
            BundleStatus::kNoPmu, "a graph node has no drops; count them on a target of threads");
      } else if (event == pmu::kDrops && whole.counts[event]) {
        Note(event, absl::StrCat(dataplane_.why_absent[event], ". The whole target has them"));
      } else if (worker != nullptr && worker->is_idle_poller) {
        Note(event, dataplane_.why_absent[event]);
      } else {
        sample.lacks[event] = Lack(event, series, worker);
      }
    }
    return sample;
  }

  absl::Status Lack(std::size_t event, const Series& series, const Worker* worker) {
    const bool is_offered = std::ranges::any_of(dataplane_.by_instance, [&](const auto& other) {
      return other.second.counts[event].has_value();
    });
    if (!dataplane_.why_absent[event].empty() && (worker != nullptr || !is_offered)) {
      Note(event, dataplane_.why_absent[event]);
      return pmu::Problem(BundleStatus::kNoPmu, dataplane_.why_absent[event]);
    }
    if (!reading_.incomplete.ok() && !is_offered)
      return pmu::Problem(BundleStatus::kNoMatch, reading_.incomplete.message());
    if (series.instances > 1 || instances_.at(reading_.KeyOf(series.packet_key)) > 1) {
      return pmu::Problem(BundleStatus::kNoMatch,
                          absl::StrCat("several threads are named ", pmu::Quoted(series.packet_key),
                                       "; select one process, for example by its pidfile"));
    }
    std::vector<std::string> known;
    for (const auto& [key, other] : dataplane_.by_instance) {
      if (other.counts[event]) known.push_back(key);
    }
    return pmu::Problem(
        BundleStatus::kNoMatch,
        absl::StrCat("the dataplane has no worker for ", pmu::Quoted(series.packet_key),
                     known.empty() ? "" : ", only for ", FirstFew(known),
                     "; select only the threads or CPUs of its workers"));
  }

  void Note(std::size_t event, const std::string& reason) {
    if (pmu::Contains(reasons_, reason)) return;
    reasons_.push_back(reason);
    notes_.push_back(absl::StrCat(pmu::kDataplaneSource, "/", pmu::kDataplaneEventNames[event].name,
                                  "/ is absent: ", reason));
  }

  // The sum over the target's workers. It starts anew when they change.
  Sample SumOfTarget() const {
    Sample sum{.packets = {.epoch = 1}, .generation = dataplane_.generation, .time = time_};
    bool is_first = true;
    for (const auto& [text, series] : store_.by_labels()) {
      const Worker* worker = WorkerOf(series);
      if (worker == nullptr) continue;
      const Sample one = CountsOf(series, worker);
      for (std::size_t event = 0; event < pmu::kDataplaneEvents; ++event) {
        std::optional<std::uint64_t>& count = sum.counts[event];
        const bool is_known = one.counts[event] && (count || is_first);
        count = is_known ? std::optional(count.value_or(0) + *one.counts[event]) : std::nullopt;
      }
      is_first = false;
      sum.generation = sum.generation * 31 + std::hash<std::string>()(text);
      sum.packets.packets += one.packets.packets;
      // The epochs only rise, so their sum changes whenever one of them does.
      const bool has_packets = sum.packets.epoch != 0 && one.packets.epoch != 0;
      sum.packets.epoch = has_packets ? sum.packets.epoch + one.packets.epoch : 0;
    }
    if (is_first) sum.packets = {};
    if (!SelectsAllWorkers()) return sum;
    if (sum.packets.epoch == 0) sum.packets = store_.whole_target().packets.counts();
    if (dataplane_.total_drops && sum.packets.epoch != 0)
      sum.counts[pmu::kDrops] = dataplane_.total_drops;
    return sum;
  }

  // Only then are the source's totals the target's.
  bool SelectsAllWorkers() const {
    return std::ranges::all_of(dataplane_.by_instance, [&](const auto& worker) {
      return !worker.second.is_forwarding || instances_.contains(worker.first);
    });
  }

  const PacketReading& reading_;
  const DataplaneReading& dataplane_;
  const GroupLayout& layout_;
  const pmu::Nanos time_;
  SeriesStore& store_;
  std::map<std::string, int>
      instances_;  // How many of the target's go by each of the source's keys.
  std::vector<std::string> reasons_;
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<std::string> AttributeDataplaneEvents(const absl::StatusOr<PacketReading>& reading,
                                                  const GroupLayout& layout, pmu::Nanos now,
                                                  SeriesStore& store) {
  if (!layout.HasDataplaneEvents()) return {};
  if (reading.ok()) return DataplaneAttribution(*reading, layout, now, store).Run();
  const absl::Status problem = pmu::Problem(BundleStatus::kNoMatch, reading.status().message());
  store.ForEachSeries([&](Series& series) {
    if (series.instances > 0) TotalsOf(series).MarkUnknown(problem);
  });
  return {};
}

void AddDataplaneHealth(const SeriesStore& store, std::span<BundleHealth> bundles,
                        const GroupLayout& layout) {
  if (!layout.HasDataplaneEvents()) return;
  for (const auto& [text, series] : store.by_labels()) {
    if (series.dataplane == nullptr) continue;
    std::set<std::size_t> seen;  // On a hybrid CPU, a bundle has several entries.
    for (const Series::Entry& entry : series.entries) {
      if (!entry.totals.is_fed()) continue;
      const std::size_t bundle = layout.entries[entry.layout_entry].bundle;
      const absl::Status problem = series.dataplane->ProblemFor(entry.totals.plan());
      if (problem.ok() || !seen.insert(bundle).second) continue;
      const std::size_t lacking = std::min<std::size_t>(series.instances, bundles[bundle].counting);
      bundles[bundle].counting -= lacking;
      bundles[bundle].Add({.missing = lacking, .problem = problem});
    }
  }
}

}  // namespace exporter
