#include <set>

#include "exporter/series/attribution.h"
#include "exporter/series/key_owners.h"

namespace exporter {
namespace {

using pmu::FirstFew;

// Dividing the cycles of some workers by the packets of all would give too low a cost.
Reason CheckWorkers(const Report& report, const KeyOwners& owners) {
  // A worker without keys may be any instance that is no other worker.
  std::vector<std::string> unclaimed = owners.Keys();
  for (const auto& [name, keys] : report.workers) {
    for (const std::string& key : keys) std::erase(unclaimed, key);
  }
  const auto is_selected = [&](const std::string& key) { return owners.Has(key); };
  std::vector<std::string> outside;
  for (const auto& [name, keys] : report.workers) {
    if (keys.empty() ? unclaimed.empty() : !std::ranges::all_of(keys, is_selected))
      outside.push_back(name);
  }
  if (outside.empty()) return {};
  return SourceDown(absl::StrCat("its total is that of all workers, and the target leaves out ",
                                 FirstFew(outside), "; select every worker, or add queues"));
}

Reason CheckKeys(const Report& report, bool has_queues, const KeyOwners& owners) {
  const std::vector<std::string> keys = owners.Keys();
  const Report::Sheet& sheet = report.packets;
  if (!keys.empty() && !sheet.total.empty()) return CheckWorkers(report, owners);
  if (keys.empty() || !report.incomplete.ok())
    return Reason::Of(report.incomplete, Cause::kSourceDown);
  std::vector<std::string> only_in_source;
  std::vector<std::string> only_in_target;
  std::vector<std::string> shared;
  for (const auto& [key, row] : sheet.by_key) {
    if (!owners.Has(key)) only_in_source.push_back(key);
  }
  for (const std::string& key : keys) {
    if (!sheet.by_key.contains(key)) {
      only_in_target.push_back(key);
    } else if (owners.IsShared(sheet, key)) {
      shared.push_back(key);
    }
  }
  if (only_in_target.size() == keys.size()) {
    return SourceDown(absl::StrCat(has_queues ? "queues names " : "its workers are ",
                                   FirstFew(only_in_source), ", but the target has ",
                                   FirstFew(only_in_target), "; make them agree"));
  }
  if (!shared.empty()) return SourceDown(SharedNameAdvice(shared));
  if (!has_queues || only_in_target.empty()) return {};
  return {Cause::kPacketsUnknown,
          "no packets are known for ",
          FirstFew(only_in_target),
          ", which queues does not list",
          only_in_source.empty() ? "" : "; the target does not select ",
          FirstFew(only_in_source)};
}

// Empty if none has, and then the packets are the concern of all.
std::set<std::string> BundlesWithPacketMetrics(const GroupLayout& layout) {
  std::set<std::string> names;
  for (const GroupLayout::Entry& entry : layout.entries) {
    if (std::ranges::any_of(entry.plan->metrics, &PlannedMetric::uses_packets))
      names.insert(entry.plan->bundle->name);
  }
  return names;
}

// `counts` is null if the source has none for the series. Returns whether its total goes on without
// the packets of some time.
bool TakePackets(const Report::Counts* counts, std::uint64_t generation, Cause why_none,
                 Series& series) {
  if (counts == nullptr) {
    series.packets.Break(why_none);
    return false;
  }
  const bool was_down =
      series.packets.was_ever_known() && series.packets.why_unknown() == Cause::kPacketSourceDown;
  const bool was_counted = was_down || series.packets.awaits_increase();
  const auto calls = counts->find(kCallCount);
  const std::optional<std::uint64_t> new_packets =
      series.packets.Follow(counts->at(kPacketCount), generation);
  const std::uint64_t new_calls =
      calls == counts->end() ? 0 : series.calls.Follow(calls->second, generation).value_or(0);
  for (auto& [layout_entry, totals] : series.entries) {
    if (!totals.has_begun()) continue;
    totals.on(0).Add(kPackets, new_packets.value_or(0));
    totals.on(0).Add(kCalls, new_calls);
  }
  return was_counted && !new_packets;
}

}  // namespace

Reason AttributePackets(const absl::StatusOr<Report>& report, const TargetConfig& target,
                        const GroupLayout& layout, pmu::Nanos now, SeriesStore& store) {
  if (!report.ok()) {
    store.ForEachSeries([](Series& series) { series.packets.Pause(Cause::kPacketSourceDown); });
    return SourceDown(report.status().message());
  }
  const KeyOwners owners(*report, store);
  const Report::Sheet& sheet = report->packets;
  Reason finding = CheckKeys(*report, !target.packets.queues.empty(), owners);
  const bool is_down = finding.cause() == Cause::kSourceDown;
  const Report::Counts* total = is_down || sheet.total.empty() ? nullptr : &sheet.total;
  const Cause why_none = is_down ? Cause::kPacketSourceDown : Cause::kPacketsUnknown;
  bool has_lost = TakePackets(total, sheet.generation, why_none, store.whole_target());
  for (auto& [text, series] : store.by_labels()) {
    const Report::Row* row = owners.RowOf(sheet, series);
    const bool has_total = report->total_belongs_to_lone_instance && owners.IsLone(series);
    const Report::Counts* of_lone_instance = has_total ? total : nullptr;
    has_lost |= TakePackets(row != nullptr ? &row->counts : of_lone_instance, sheet.generation,
                            total != nullptr ? Cause::kPacketsOnlyInTotal : why_none, series);
  }
  if (has_lost) {
    store.gaps().Add(
        {{Cause::kCountsCleared,
          "the packet source restarted, was down, or had its counts cleared, so the "
          "packets of that time are missing. Commands such as clear interfaces do that"},
         1},
        now, BundlesWithPacketMetrics(layout));
  }
  if (!report->doubts.empty()) {
    const Reason doubt(Cause::kDoubtfulPackets, "the packet count may be wrong: ",
                       absl::StrJoin(report->doubts, ". Also, "));
    store.ForEachSeries([&](Series& series) { series.packets.set_flaw(doubt); });
  }
  if (is_down) return finding;
  std::vector<std::string> notes = report->doubts;
  notes.insert(notes.end(), report->notes.begin(), report->notes.end());
  if (!finding.ok()) notes.emplace(notes.begin(), finding.message());
  return NoteOf(notes);
}

void AddFlawOfPackets(const SeriesStore& store, const GroupLayout& layout,
                      std::span<BundleHealth> bundles) {
  Reason flaw = store.whole_target().packets.flaw();
  for (const auto& [text, series] : store.by_labels()) flaw.Update(series.packets.flaw());
  if (flaw.ok()) return;
  const std::set<std::string> names = BundlesWithPacketMetrics(layout);
  for (const GroupLayout::Entry& entry : layout.entries) {
    if (names.empty() || names.contains(entry.plan->bundle->name))
      bundles[entry.bundle].flaws.Add(flaw);
  }
}

}  // namespace exporter
