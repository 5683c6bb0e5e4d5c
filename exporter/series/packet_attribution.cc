#include "exporter/series/packet_attribution.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "exporter/series/dataplane_attribution.h"

namespace exporter {
namespace {

// The series, and their instances, that go by one key of PacketReading::by_instance.
struct KeyOwners {
  int series = 0;
  int instances = 0;

  // If several go by the key, none of them gets its packets.
  bool HasSingleOwner(const PacketReading& reading) const {
    return (reading.keys_are_single_threads ? instances : series) == 1;
  }
};
using PacketKeys = std::map<std::string, KeyOwners>;

PacketKeys KeysOf(const PacketReading& reading, const SeriesStore& store) {
  PacketKeys keys;
  for (const auto& [text, series] : store.by_labels()) {
    if (series.instances == 0) continue;
    KeyOwners& owners = keys[reading.KeyOf(series.packet_key)];
    ++owners.series;
    owners.instances += series.instances;
  }
  return keys;
}

template <typename Ours, typename Theirs>
std::vector<std::string> KeysMissingFrom(const Theirs& theirs, const Ours& ours) {
  std::vector<std::string> missing;
  for (const auto& [key, value] : ours) {
    if (!theirs.contains(key)) missing.push_back(key);
  }
  return missing;
}

// Dividing the cycles of some workers by the packets of all would give too low a cost.
absl::Status CheckWorkers(const PacketReading& reading, Scope scope, const PacketKeys& keys) {
  std::vector<std::string> outside;
  for (const WorkerThread& worker : reading.workers) {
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

PacketSourceStatus CheckKeys(const PacketReading& reading, const TargetConfig& target,
                             const PacketKeys& keys) {
  if (keys.empty()) return {reading.incomplete};
  if (reading.total) return {CheckWorkers(reading, target.scope, keys)};
  if (!reading.incomplete.ok()) return {reading.incomplete};
  const std::vector<std::string> only_in_source = KeysMissingFrom(keys, reading.by_instance);
  const std::vector<std::string> only_in_target = KeysMissingFrom(reading.by_instance, keys);
  const bool has_queues = !target.packets.queues.empty();
  if (only_in_target.size() == keys.size()) {
    return {absl::NotFoundError(absl::StrCat(has_queues ? "queues names " : "its workers are ",
                                             FirstFew(only_in_source), ", but the target has ",
                                             FirstFew(only_in_target), "; make them agree"))};
  }
  std::vector<std::string> shared;
  for (const auto& [key, owners] : keys) {
    if (!owners.HasSingleOwner(reading) && reading.by_instance.contains(key)) shared.push_back(key);
  }
  if (!shared.empty()) {
    return {absl::FailedPreconditionError(
        absl::StrCat("several threads are named ", FirstFew(shared),
                     "; select one process, for example by its pidfile"))};
  }
  if (!has_queues || only_in_target.empty()) return {};
  return {.note = absl::StrCat("no packets are known for ", FirstFew(only_in_target),
                               ", which queues does not list",
                               only_in_source.empty() ? "" : "; the target does not select ",
                               FirstFew(only_in_source))};
}

void UpdateTotals(const PacketReading& reading, const PacketKeys& keys, SeriesStore& store) {
  const bool has_lone_instance = reading.total && reading.total_belongs_to_lone_instance &&
                                 keys.size() == 1 && keys.begin()->second.instances == 1;
  for (auto& [text, series] : store.by_labels()) {
    const std::string key = reading.KeyOf(series.packet_key);
    const auto count = reading.by_instance.find(key);
    if (count != reading.by_instance.end() && series.instances > 0 &&
        keys.at(key).HasSingleOwner(reading)) {
      const auto node = reading.dataplane.by_instance.find(key);
      series.packets.Update(count->second, reading.generation,
                            node != reading.dataplane.by_instance.end() ? node->second.calls : 0);
    } else if (has_lone_instance && series.instances == 1) {
      series.packets.Update(*reading.total, reading.generation);
    } else {
      series.packets.Break();
    }
  }
  if (reading.total) {
    store.whole_target().packets.Update(*reading.total, reading.generation);
  } else {
    store.whole_target().packets.Break();
  }
}

}  // namespace

PacketSourceStatus AttributePackets(absl::StatusOr<PacketReading> reading,
                                    const TargetConfig& target, const GroupLayout& layout,
                                    pmu::Nanos now, SeriesStore& store) {
  PacketSourceStatus result{reading.status()};
  std::vector<std::string> notes;
  if (reading.ok()) {
    const PacketKeys keys = KeysOf(*reading, store);
    result = CheckKeys(*reading, target, keys);
    if (!keys.empty() && !result.status.ok()) reading->total.reset();
    UpdateTotals(*reading, keys, store);
    notes = reading->notes;
  } else {
    store.ForEachSeries([](Series& series) { series.packets.MarkUnknown(); });
  }
  for (std::string& note : AttributeDataplaneEvents(reading, layout, now, store))
    notes.push_back(std::move(note));
  if (!result.note.empty()) notes.insert(notes.begin(), result.note);
  result.note = absl::StrJoin(notes, ". Also, ");
  return result;
}

}  // namespace exporter
