#include "exporter/cli/measure/recorder.h"

#include <cmath>

#include "absl/time/clock.h"
#include "exporter/cli/instance_names.h"
#include "exporter/config/bundle.h"

namespace exporter {
namespace {

template <typename Part>
Part& PartNamed(std::vector<Part>& parts, const std::string& name) {
  const auto found = std::ranges::find(parts, name, &Part::name);
  return found != parts.end() ? *found : parts.emplace_back(Part{name});
}

std::string KeyOf(const Recording::Target& target, const Recording::Bundle& bundle,
                  const Recording::Series& series) {
  return JsonText(
      Json::array({target.name, bundle.name, series.extent, series.core_type, series.labels}));
}

}  // namespace

Recorder::Recorder(Recording earlier) : recording_(std::move(earlier)) {
  for (const Recording::Target& target : recording_.targets) {
    for (const Recording::Bundle& bundle : target.bundles) {
      for (std::size_t i = 0; i < bundle.series.size(); ++i)
        places_of_series_[KeyOf(target, bundle, bundle.series[i])] = i;
    }
  }
}

Recorder::Recorder(std::vector<std::string> command)
    : recording_{.started = absl::FormatTime(absl::RFC3339_full, absl::Now(), absl::UTCTimeZone()),
                 .command = std::move(command)} {}

void Recorder::Begin(const Json& status) {
  for (const Json& target : status["targets"]) {
    if (target.contains("received_packets")) received_[target["name"]] = target["received_packets"];
  }
}

void Recorder::Add(const Json& status, double elapsed) {
  const Json& host = status["host"];
  recording_.exporter = status["version"];
  recording_.host = {host["name"],   host["cpu_id"],      host["microarchitecture"],
                     host["kernel"], host["cpus"].size(), host["smt"],
                     host["has_pmu"]};
  for (const Json& target : status["targets"]) {
    if (!target["bundles"].empty()) AddTarget(target, elapsed);
  }
  received_.clear();
  Begin(status);
  ++recording_.samples;
  FillColumns();
}

void Recorder::AddTarget(const Json& target, double elapsed) {
  Recording::Target& recorded = PartNamed(recording_.targets, target["name"]);
  recorded.scope = target["scope"];
  const auto received = received_.find(recorded.name);
  if (received != received_.end() && target.value("received_packets", 0ULL) > received->second)
    Put(recorded.received_packets,
        target["received_packets"].get<std::uint64_t>() - received->second);
  const InstanceNames names(target);
  for (const Json& bundle : target["bundles"]) {
    Recording::Bundle& kept = PartNamed(recorded.bundles, bundle["name"]);
    if (kept.status.empty() || kept.status == "ok") {
      kept.status = bundle["status"];
      kept.message = bundle["message"];
    }
    for (const Json& table : bundle["tables"]) {
      for (const Json& counter : table["counters"]) kept.events[counter["name"]] = counter["event"];
      for (const Json& row : table["rows"]) {
        // A dataplane's counts come in refreshes. A slice may have none, and the first one may
        // reach back to before the start.
        if (row["seconds"] == 0 || row["seconds"] > 1.05 * elapsed) continue;
        Recording::Series series{names.Of(row["labels"]), row["labels"], table["extent"],
                                 table["core_type"]};
        const auto [place, is_new] =
            places_of_series_.try_emplace(KeyOf(recorded, kept, series), kept.series.size());
        if (is_new) kept.series.push_back(std::move(series));
        AddRow(table, row, kept.series[place->second]);
      }
    }
  }
}

void Recorder::AddRow(const Json& table, const Json& row, Recording::Series& series) const {
  Put(series.seconds, row["seconds"]);
  Put(series.enabled_seconds, row["enabled_seconds"]);
  Put(series.running_seconds, row["running_seconds"]);
  Put(series.packets, row["packets"]);
  Put(series.calls, row["calls"]);
  for (std::size_t i = 0; i < row["counts"].size(); ++i)
    Put(series.counts[table["counters"][i]["name"]], row["counts"][i]);
  for (std::size_t i = 0; i < row["values"].size(); ++i) {
    const Json& metric = table["metrics"][i];
    if (row["values"][i].is_null()) continue;
    Put(series.metrics[FullName({.name = metric["name"],
                                 .label = metric["label"],
                                 .label_value = metric["label_value"]})],
        row["values"][i]);
  }
}

void Recorder::Put(Column& column, const Json& figure) const {
  column.resize(recording_.samples, NAN);
  column.push_back(figure.is_number() ? figure.get<double>() : NAN);
}

void Recorder::FillColumns() {
  const auto fill = [&](Column& column) { column.resize(recording_.samples, NAN); };
  for (Recording::Target& target : recording_.targets) {
    fill(target.received_packets);
    for (Recording::Bundle& bundle : target.bundles) {
      for (Recording::Series& series : bundle.series) {
        for (Column* column : {&series.seconds, &series.enabled_seconds, &series.running_seconds,
                               &series.packets, &series.calls})
          fill(*column);
        for (auto& [name, column] : series.counts) fill(column);
        for (auto& [name, column] : series.metrics) fill(column);
      }
    }
  }
}

}  // namespace exporter
