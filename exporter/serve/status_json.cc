#include "exporter/serve/status_json.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "exporter/base/json.h"
#include "exporter/base/version.h"
#include "exporter/serve/absent_figures.h"

namespace exporter {
namespace {

std::string Compact(const Json& value) {
  std::string text = JsonText(value);
  text.pop_back();
  return text;
}

// Writes `head` with one more key, whose items are written one at a time. A tree of thousands of
// rows would take ten times the memory of its text.
template <typename Items, typename Write>
void WriteWithList(const Json& head, const char* key, const Items& items, const Write& write,
                   std::string& text) {
  text += Compact(head);
  text.pop_back();
  absl::StrAppend(&text, ",\"", key, "\":[");
  for (const auto& item : items) {
    if (text.back() != '[') text += ',';
    write(item);
  }
  text += "]}";
}

std::string Readable(const std::string& name) {
  std::string words = absl::StrReplaceAll(name, {{"_per_", "/"}, {"_", " "}});
  if (!words.empty()) words[0] = absl::ascii_toupper(words[0]);
  return words;
}

std::string HeadingOf(const Metric& metric) {
  if (metric.label.empty()) return metric.title.empty() ? Readable(metric.name) : metric.title;
  if (metric.title.empty() && !metric.help.empty()) return Readable(metric.label_value);
  return absl::StrCat(metric.title.empty() ? Readable(metric.name) : metric.title, " ",
                      absl::StrReplaceAll(metric.label_value, {{"_", " "}}));
}

Json DescribePlan(const BundlePlan& plan) {
  static constexpr std::array kExtents = {"instance", "all_core_types", "target"};
  Json table = {{"extent", kExtents.at(static_cast<std::size_t>(plan.extent))},
                {"core_type", plan.core_type},
                {"counters", Json::array()},
                {"metrics", Json::array()}};
  // A bundle without help is taken to be a draft, whose author wants to see every counter.
  const auto& metrics = plan.bundle->metrics;
  const bool is_draft =
      std::all_of(metrics.begin(), metrics.end(), [](const Metric& m) { return m.help.empty(); });
  for (const PlannedCounter& planned : plan.counters) {
    const Counter& counter = plan.Definition(planned);
    table["counters"].push_back(
        {{"name", counter.name},
         {"event", planned.event.name},
         {"title", counter.title.empty() ? Readable(counter.name) : counter.title},
         {"help", counter.help},
         {"featured", is_draft || !counter.title.empty()}});
  }
  for (const PlannedMetric& planned : plan.metrics) {
    const Metric& metric = *planned.metric;
    table["metrics"].push_back({{"name", metric.name},
                                {"label", metric.label},
                                {"label_value", metric.label_value},
                                {"title", HeadingOf(metric)},
                                {"help", HelpOf(metric)},
                                {"formula", metric.formula.text},
                                {"percent", metric.is_percent},
                                {"per_packet", planned.uses_packets}});
  }
  return table;
}

Json DescribeLabels(const Labels::Pairs& pairs) {
  Json labels = Json::object();
  for (const auto& [name, value] : pairs) labels[name] = value;
  return labels;
}

// NaN becomes null.
Json DescribeRow(const Table& table, const Table::Row& row, const AbsentFigures& absent) {
  const BundlePlan& plan = *table.plan;
  const std::size_t index = &row - table.rows.data();
  Json counts = Json::array();
  Json count_reasons = Json::array();
  for (std::size_t i = 0; i < plan.counters.size(); ++i) {
    const std::uint64_t count = table.counts[index * plan.counters.size() + i];
    const double scale = plan.counters[i].scale;
    const Json value = scale == 1 ? Json(count) : Json(static_cast<double>(count) * scale);
    const bool is_known = row.HasCountOf(plan.counters[i].event);
    counts.push_back(is_known ? value : Json());
    count_reasons.push_back(is_known ? Json() : Json(AbsenceName(absent.OfCount(row, i))));
  }
  Json values = Json::array();
  Json value_reasons = Json::array();
  for (std::size_t i = 0; i < plan.metrics.size(); ++i) {
    const double value = table.metrics[index * plan.metrics.size() + i];
    values.push_back(value);
    value_reasons.push_back(std::isnan(value) ? Json(AbsenceName(absent.OfMetric(row, i)))
                                              : Json());
  }
  return {{"labels", DescribeLabels(row.labels->pairs)},
          {"instances", row.instances},
          {"seconds", row.seconds},
          {"enabled_seconds", static_cast<double>(row.enabled) / 1e9},
          {"running_seconds", static_cast<double>(row.running) / 1e9},
          {"coverage", row.coverage},
          {"calls", row.calls},
          {"packets", row.packets},
          {"packets_reason",
           std::isnan(row.packets) ? Json(AbsenceName(absent.OfPacketCount(row))) : Json()},
          {"counts", std::move(counts)},
          {"count_reasons", std::move(count_reasons)},
          {"values", std::move(values)},
          {"value_reasons", std::move(value_reasons)}};
}

void WriteBundle(const TargetReport& target, const BundleReport& report, std::string& text) {
  Json head = {{"name", report.bundle->name},
               {"description", report.bundle->description},
               {"footer", report.bundle->footer},
               {"status", pmu::StatusName(report.status)},
               {"up", pmu::Counts(report.status)},
               {"message", report.message},
               {"instances", {{"counting", report.counting}, {"missing", report.missing}}},
               {"left_out", Json::array()}};
  for (const auto& [metric, core_type, reason] : LeftOutMetrics(report)) {
    head["left_out"].push_back({{"name", metric->name},
                                {"label_value", metric->label_value},
                                {"core_type", core_type},
                                {"title", HeadingOf(*metric)},
                                {"reason", reason}});
  }
  WriteWithList(
      head, "tables", report.tables,
      [&](const Table& table) {
        const AbsentFigures absent(target, *table.plan);
        WriteWithList(
            DescribePlan(*table.plan), "rows", table.rows,
            [&](const Table::Row& row) { text += Compact(DescribeRow(table, row, absent)); }, text);
      },
      text);
}

Json DescribeHost(const Host& host) {
  const pmu::Core& core = host.machine->cores[0];
  Json described = {{"name", pmu::ReadValue(host.roots().proc + "/sys/kernel/hostname")},
                    {"cpu_id", core.id.ToString()},
                    {"microarchitecture", core.name.model.empty() ? "unknown" : core.name.model},
                    {"has_pmu", core.has_pmu},
                    {"cpus", Json::array()}};
  for (const auto& [cpu, info] : host.topology.cpus) {
    described["cpus"].push_back({{"cpu", cpu},
                                 {"core", info.core},
                                 {"socket", info.socket},
                                 {"numa_node", info.numa_node},
                                 {"core_type", host.machine->cores[info.kind].core_type},
                                 {"isolated", info.isolated}});
  }
  return described;
}

Json DescribeTarget(const TargetReport& target) {
  Json described = {{"name", target.name},
                    {"scope", ScopeName(target.scope)},
                    {"labels", DescribeLabels(target.labels)},
                    {"gaps", target.gaps},
                    {"packet_source", nullptr},
                    {"infos", Json::array()}};
  if (!target.method.empty()) described["method"] = target.method;
  if (target.packet_source) {
    described["packet_source"] = {{"up", target.packet_source->status.ok()},
                                  {"message", target.packet_source->Message()}};
  }
  for (const auto& info : target.infos) described["infos"].push_back(DescribeLabels(info->pairs));
  return described;
}

}  // namespace

std::string StatusJson(const Snapshot& snapshot, const std::optional<LastReload>& last_reload) {
  std::string text;
  Json head = {{"version", kVersion},
               {"window_seconds", pmu::Seconds(snapshot.window)},
               {"host", DescribeHost(*snapshot.host)},
               {"reasons", ExplainAbsences()}};
  if (last_reload) {
    head["last_reload"] = {{"successful", last_reload->error.empty()},
                           {"time", last_reload->time},
                           {"error", last_reload->error}};
  }
  WriteWithList(
      head, "targets", snapshot.targets,
      [&](const TargetReport& target) {
        WriteWithList(
            DescribeTarget(target), "bundles", target.bundles,
            [&](const BundleReport& bundle) { WriteBundle(target, bundle, text); }, text);
      },
      text);
  return text + "\n";
}

}  // namespace exporter
