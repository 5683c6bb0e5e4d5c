#include <set>

#include "exporter/series/attribution.h"
#include "exporter/series/key_owners.h"

namespace exporter {
namespace {

class EventAttribution {
 public:
  EventAttribution(const std::string& source, const Report& report, const GroupLayout& layout,
                   pmu::Nanos now, SeriesStore& store)
      : source_(source),
        report_(report),
        sheet_(report.events),
        wanted_(layout.reported.at(source)),
        now_(now),
        time_(sheet_.time.value_or(now)),
        store_(store),
        owners_(report, store) {}

  // Returns its notes.
  std::vector<std::string> Run(bool has_whole) {
    if (has_whole) SumUp();
    for (auto& labelled : store_.by_labels()) {
      Series& series = labelled.second;
      if (series.instances == 0) continue;
      const Report::Row* row = owners_.RowOf(sheet_, series);
      Sample sample = SampleOf(series, row);
      if (owners_.IsLone(series)) sample.counts.insert(whole_.counts.begin(), whole_.counts.end());
      Take(sample, series, [&](const std::string& event) { return WhyAbsent(event, series, row); });
      if (row == nullptr) continue;
      for (const auto& [event, flaw] : row->flaws) series.reported[source_][event].set_flaw(flaw);
    }
    if (has_whole)
      Take(whole_, store_.whole_target(),
           [&](const std::string& event) { return Lack{CauseFor(event)}; });
    return std::move(notes_);
  }

 private:
  struct Sample {
    Report::Counts counts;
    std::uint64_t generation = 0;
    std::uint64_t packet_epoch = 0;  // As in ReportedCount.
  };

  struct Lack {
    Cause cause;
    Reason problem;
  };

  Sample SampleOf(const Series& series, const Report::Row* row) const {
    Sample sample{row != nullptr ? row->counts : Report::Counts(), sheet_.generation, 1};
    if (sample.counts.emplace(kPacketCount, series.packets.total()).second)
      sample.packet_epoch = series.packets.epoch();
    return sample;
  }

  // The sum over the target's workers starts anew when they change.
  void SumUp() {
    whole_.generation = sheet_.generation;
    bool is_first = true;
    for (const auto& [text, series] : store_.by_labels()) {
      const Report::Row* row = owners_.RowOf(sheet_, series);
      if (row == nullptr) continue;
      Sample one = SampleOf(series, row);
      if (!is_first) {
        std::erase_if(one.counts,
                      [&](const auto& count) { return !whole_.counts.contains(count.first); });
        for (auto& [event, count] : one.counts) count += whole_.counts[event];
        // The epochs only rise, so their sum changes whenever one of them does.
        const bool has_packets = whole_.packet_epoch != 0 && one.packet_epoch != 0;
        one.packet_epoch = has_packets ? whole_.packet_epoch + one.packet_epoch : 0;
      }
      one.generation = whole_.generation * 31 + std::hash<std::string>()(text);
      whole_ = std::move(one);
      is_first = false;
    }
    // The source's totals are the target's only if it selects all workers.
    const auto is_left_out = [&](const auto& row) {
      return row.second.is_worker && !owners_.Has(row.first);
    };
    if (std::ranges::any_of(sheet_.by_key, is_left_out)) return;
    if (whole_.packet_epoch == 0) {
      whole_.counts[kPacketCount] = store_.whole_target().packets.total();
      whole_.packet_epoch = store_.whole_target().packets.epoch();
    }
    if (whole_.packet_epoch == 0) return;
    for (const auto& [event, count] : sheet_.total) whole_.counts[event] = count;
  }

  // Adds the sample's increases to the totals that each bundle has on this source's clock.
  void Take(const Sample& sample, Series& series,
            absl::FunctionRef<Lack(const std::string&)> lack) {
    std::map<std::string, ReportedCount>& known = series.reported[source_];
    const std::optional<std::uint64_t> time = known[""].Follow(time_.count(), sample.generation);
    bool follows_on = time.has_value();
    bool has_lost = false;
    Report::Counts increases;
    for (const std::string& event : wanted_) {
      if (const auto count = sample.counts.find(event); count != sample.counts.end()) {
        const bool was_counted = known[event].awaits_increase();
        const std::optional<std::uint64_t> increase =
            known[event].Follow(count->second, sample.generation);
        follows_on &= increase.has_value();  // If not, it was cleared, or has only now appeared.
        has_lost |= was_counted && !increase;
        increases[event] = increase.value_or(0);
      } else {
        auto [cause, problem] = lack(event);
        known[event].Break(cause, std::move(problem));
      }
    }
    for (const char* name : {kPacketCount, kCallCount}) {
      if (sample.packet_epoch != 0 && sample.counts.contains(name)) {
        increases[name] =
            known[name]
                .Follow(sample.counts.at(name), sample.generation * 31 + sample.packet_epoch)
                .value_or(0);
      } else {
        known[name].Pause(series.packets.is_known() ? Cause::kPacketsUnknown
                                                    : series.packets.why_unknown());
      }
    }
    for (auto& [layout_entry, bundle] : series.entries) {
      const std::size_t clock = bundle.plan().ClockOf(source_);
      if (clock == 0) continue;
      Totals& totals = bundle.on(clock);
      totals.Set(kEpoch, known[kPacketCount].epoch());
      const bool lacks_baseline = std::exchange(totals.lacks_baseline, false);
      if (!bundle.has_begun()) continue;
      if (!lacks_baseline) AddIncreases(time.value_or(0), increases, bundle, clock);
      if (!follows_on || lacks_baseline) totals.Restart();
      // The whole target's sum also starts anew when its workers change, and that loses nothing.
      if (has_lost && &series != &store_.whole_target()) AddGap(bundle.plan());
    }
  }

  static void AddIncreases(std::uint64_t time, Report::Counts& increases, BundleTotals& bundle,
                           std::size_t clock) {
    Totals& totals = bundle.on(clock);
    for (const RecordField field : {kTime, kEnabled, kRunning}) totals.Add(field, time);
    totals.Add(kPackets, increases[kPacketCount]);
    totals.Add(kCalls, increases[kCallCount]);
    for (const PlannedCounter& counter : bundle.plan().counters) {
      if (counter.clock != clock) continue;
      const std::uint64_t increase = increases[counter.reported->name];
      totals.AddCount(counter.index, increase, increase);
    }
  }

  void AddGap(const BundlePlan& plan) {
    if (plan.extent != BundlePlan::Extent::kDomain) return;
    store_.gaps().Add(
        {{Cause::kCountsCleared, "the ", source_,
          " restarted, was out of reach, or had its counts cleared, so the work since the reading "
          "before is missing. Commands such as clear runtime and pmd-stats-clear do that"},
         1},
        now_, {plan.bundle->name});
  }

  Cause CauseFor(const std::string& event) const {
    const auto why = report_.why_absent.find(event);
    return why != report_.why_absent.end() ? why->second.cause() : Cause::kNoWorker;
  }

  Lack WhyAbsent(const std::string& event, const Series& series, const Report::Row* row) {
    std::vector<std::string> offered;
    for (const auto& [key, other] : sheet_.by_key) {
      if (row == nullptr && other.counts.contains(event)) offered.push_back(key);
    }
    const auto why = report_.why_absent.find(event);
    const bool is_in_whole = whole_.counts.contains(event);
    if (why != report_.why_absent.end() && (is_in_whole || offered.empty())) {
      const Reason& reason = why->second;
      if (noted_.insert(reason.cause()).second) {
        notes_.push_back(absl::StrCat(source_, "/", event, "/ is absent: ", reason.message(),
                                      is_in_whole ? ". The whole target has them" : ""));
      }
      return {reason.cause(), is_in_whole || (row != nullptr && row->may_lack) ? Reason() : reason};
    }
    if (!report_.incomplete.ok() && offered.empty())
      return {Cause::kSourceDown, SourceDown(report_.incomplete.message())};
    return {Cause::kNoWorker,
            {Cause::kNoWorker,
             owners_.IsShared(sheet_, report_.KeyOf(series.key))
                 ? SharedNameAdvice({series.key})
                 : absl::StrCat("the ", source_, " has no worker for ", pmu::Quoted(series.key),
                                offered.empty() ? "" : ", only for ", pmu::FirstFew(offered),
                                "; select only the threads or CPUs of its workers")}};
  }

  const std::string& source_;
  const Report& report_;
  const Report::Sheet& sheet_;
  const std::set<std::string>& wanted_;
  const pmu::Nanos now_;
  const pmu::Nanos time_;
  SeriesStore& store_;
  const KeyOwners owners_;
  Sample whole_;
  std::set<Cause> noted_;
  std::vector<std::string> notes_;
};

}  // namespace

Reason AttributeEvents(const std::string& source, const absl::StatusOr<Report>& report,
                       const GroupLayout& layout, pmu::Nanos now, SeriesStore& store) {
  const auto wanted = layout.reported.find(source);
  if (wanted == layout.reported.end()) return {};
  if (report.ok())
    return NoteOf(
        EventAttribution(source, *report, layout, now, store).Run(!layout.kind->has_calls));
  Reason down = SourceDown(report.status().message());
  store.ForEachSeries([&](Series& series) {
    for (const std::string& event : wanted->second)
      series.reported[source][event].Pause(Cause::kSourceDown, down);
    // The next increase will reach back to before these bundles began.
    for (auto& [layout_entry, bundle] : series.entries) {
      const std::size_t clock = bundle.plan().ClockOf(source);
      if (clock != 0 && !bundle.has_begun()) bundle.on(clock).lacks_baseline = true;
    }
  });
  return down;
}

void AddHealthOfReports(const SeriesStore& store, const GroupLayout& layout,
                        std::span<BundleHealth> bundles) {
  AddFlawOfPackets(store, layout, bundles);
  if (layout.reported.empty()) return;
  for (const auto& [text, series] : store.by_labels()) {
    std::set<std::size_t> seen;  // On a hybrid CPU, a bundle has several entries.
    for (const Series::Entry& entry : series.entries) {
      if (!entry.totals.is_fed()) continue;
      const std::size_t bundle = layout.entries[entry.layout_entry].bundle;
      for (const PlannedCounter& counter : entry.totals.plan().counters) {
        if (counter.clock == 0) continue;
        bundles[bundle].flaws.Add(
            series.Reported(counter.event.source, counter.reported->name).flaw());
      }
      const Reason problem = series.ProblemOfEvents(entry.totals.plan());
      if (problem.ok() || !seen.insert(bundle).second) continue;
      const std::size_t lacking = std::min<std::size_t>(series.instances, bundles[bundle].counting);
      bundles[bundle].counting -= lacking;
      bundles[bundle].Add({.missing = lacking, .problems = {problem, lacking}});
    }
  }
}

}  // namespace exporter
