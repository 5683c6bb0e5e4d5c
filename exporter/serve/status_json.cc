#include "exporter/serve/status_json.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "exporter/base/json.h"
#include "exporter/base/version.h"
#include "exporter/serve/verdict_json.h"
#include "pmu/base/text.h"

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
      std::ranges::all_of(metrics, [](const Metric& m) { return m.help.empty(); });
  for (const PlannedCounter& planned : plan.counters) {
    const Counter& counter = plan.Definition(planned);
    table["counters"].push_back(
        {{"name", counter.name},
         {"event", planned.event.name},
         {"title", counter.title.empty() ? Readable(counter.name) : counter.title},
         {"help", counter.help},
         {"has_culprits", planned.reported != nullptr && planned.reported->most_culprits > 0},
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

Json NameOf(Cause cause) { return cause == Cause::kNone ? Json() : Json(InfoOf(cause).name); }

// The culprits, with the largest share first, and the buckets of a histogram, by counter.
void AddParts(const Table& table, std::size_t index, Json& row) {
  const auto end = std::ranges::upper_bound(table.parts, index, {}, &Table::Part::row);
  std::vector<Table::Part> parts(
      std::ranges::lower_bound(table.parts, index, {}, &Table::Part::row), end);
  for (const Table::Part& part : parts) {
    const PlannedCounter& counter = table.plan->counters[part.counter];
    const std::vector<std::uint64_t>& bounds = counter.reported->buckets;
    if (bounds.empty()) continue;
    Json& buckets = row["buckets"][table.plan->Definition(counter).name];
    const Json bound = buckets.size() < bounds.size()
                           ? Json(static_cast<double>(bounds[buckets.size()]) * counter.scale)
                           : Json();
    buckets.push_back({{"up_to", bound}, {"count", part.count.value}});
  }
  std::ranges::stable_sort(parts, std::greater(), [](const Table::Part& part) {
    return std::isnan(part.share) ? 0 : part.share;
  });
  for (const Table::Part& part : parts) {
    const PlannedCounter& counter = table.plan->counters[part.counter];
    if (counter.reported->most_culprits == 0) continue;
    row["culprits"][table.plan->Definition(counter).name].push_back(
        {{"name", part.name},
         {"count", static_cast<double>(part.count.value) * counter.scale},
         {"share", part.share}});
  }
}

// NaN becomes null.
Json DescribeRow(const Table& table, const Table::Row& row) {
  const BundlePlan& plan = *table.plan;
  const std::size_t index = &row - table.rows.data();
  Json counts = Json::array();
  Json count_reasons = Json::array();
  for (std::size_t i = 0; i < plan.counters.size(); ++i) {
    const std::uint64_t count = table.counts[index * plan.counters.size() + i].value;
    const Cause cause = table.count_causes[index * plan.counters.size() + i];
    const double scale = plan.counters[i].scale;
    const Json value = scale == 1 ? Json(count) : Json(static_cast<double>(count) * scale);
    counts.push_back(cause == Cause::kNone ? value : Json());
    count_reasons.push_back(NameOf(cause));
  }
  Json values = Json::array();
  Json value_reasons = Json::array();
  for (std::size_t i = 0; i < plan.metrics.size(); ++i) {
    values.push_back(table.metrics[index * plan.metrics.size() + i]);
    value_reasons.push_back(NameOf(table.metric_causes[index * plan.metrics.size() + i]));
  }
  Json described = {
      {"labels", DescribeLabels(row.labels->pairs)},
      {"instances", row.instances},
      {"seconds", row.seconds},
      {"enabled_seconds", static_cast<double>(row.enabled.value) / 1e9},
      {"running_seconds", static_cast<double>(row.running.value) / 1e9},
      {"coverage", row.coverage},
      {"calls", row.calls},
      {"packets", row.packets},
      {"packets_reason", std::isnan(row.packets) ? NameOf(row.why_no_packets) : Json()},
      {"counts", std::move(counts)},
      {"count_reasons", std::move(count_reasons)},
      {"values", std::move(values)},
      {"value_reasons", std::move(value_reasons)}};
  AddParts(table, index, described);
  return described;
}

// The metrics that a counting bundle cannot give on this machine or target, so that no table has
// them.
Json DescribeLeftOut(const BundleReport& report) {
  // Each uncore unit has a table with only its own metrics, so the units are taken together.
  std::map<std::string, const BundlePlan*> plan_of_core_type;
  std::set<std::pair<std::string, const Metric*>> given;
  for (const Table& table : report.tables) {
    const BundlePlan& plan = *table.plan;
    if (!pmu::Counts(report.status) || !plan.problem.ok() ||
        plan.extent != BundlePlan::Extent::kDomain)
      continue;
    plan_of_core_type.emplace(plan.core_type, &plan);
    for (const PlannedMetric& planned : plan.metrics) given.emplace(plan.core_type, planned.metric);
  }
  Json left_out = Json::array();
  for (const auto& [core_type, plan] : plan_of_core_type) {
    for (const Metric& metric : plan->bundle->metrics) {
      if (given.contains({core_type, &metric})) continue;
      left_out.push_back({{"name", metric.name},
                          {"label_value", metric.label_value},
                          {"core_type", core_type},
                          {"title", HeadingOf(metric)},
                          {"reason", std::string(plan->WhyLeftOut(metric).message())}});
    }
  }
  return left_out;
}

// By the text of the labels, and by the kind of core.
using Verdicts = std::map<std::pair<absl::string_view, std::string>, Verdict>;

Verdicts VerdictsOf(const TargetReport& target) {
  const auto has_top = [](const BundleReport& report) {
    return pmu::Counts(report.status) && report.bundle->HasChildrenOf("");
  };
  Verdicts verdicts;
  if (std::ranges::none_of(target.bundles, has_top)) return verdicts;
  for (Finding& finding : FindingsOf(target))
    verdicts[{finding.labels->text, finding.core_type}] = std::move(finding.verdict);
  return verdicts;
}

void WriteBundle(const BundleReport& report, const Verdicts& verdicts, std::string& text) {
  Json head = {
      {"name", report.bundle->name},
      {"description", report.bundle->description},
      {"footer", report.bundle->footer},
      {"status", pmu::StatusName(report.status)},
      {"up", pmu::Counts(report.status)},
      {"message", report.message},
      {"instances", {{"counting", report.health.counting}, {"missing", report.health.missing}}},
      {"causes", Json::array()},
      {"left_out", DescribeLeftOut(report)}};
  for (const auto& [reason, instances] : report.health.Causes())
    head["causes"].push_back(NameOf(reason.cause()));
  WriteWithList(
      head, "tables", report.tables,
      [&](const Table& table) {
        WriteWithList(
            DescribePlan(*table.plan), "rows", table.rows,
            [&](const Table::Row& row) {
              Json described = DescribeRow(table, row);
              const auto verdict = verdicts.find({row.labels->text, table.plan->core_type});
              if (verdict != verdicts.end() && report.bundle->HasChildrenOf(""))
                described["verdict"] = BriefVerdict(verdict->second);
              text += Compact(described);
            },
            text);
      },
      text);
}

Json DescribeHost(const Host& host) {
  const pmu::Core& core = host.machine->cores[0];
  Json described = {{"name", pmu::ReadValue(host.roots().proc + "/sys/kernel/hostname")},
                    {"cpu_id", core.id.ToString()},
                    {"microarchitecture", core.name.model.empty() ? "unknown" : core.name.model},
                    {"has_pmu", core.has_pmu},
                    {"smt", core.name.has_smt},
                    {"kernel", pmu::ReadValue(host.roots().proc + "/sys/kernel/osrelease")},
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
                    {"scope", ScopeName(target.kind->scope)},
                    {"labels", DescribeLabels(target.labels)},
                    {"gaps", target.gaps.value},
                    {"packet_source", nullptr},
                    {"infos", Json::array()}};
  if (target.uncounted_time)
    described["uncounted_seconds"] = static_cast<double>(target.uncounted_time->value) / 1e9;
  if (target.received_packets) described["received_packets"] = *target.received_packets;
  if (!target.method.empty()) described["method"] = target.method;
  if (target.packet_source) {
    described["packet_source"] = {{"up", target.packet_source->cause() != Cause::kSourceDown},
                                  {"message", std::string(target.packet_source->message())}};
  }
  for (const auto& info : target.infos) described["infos"].push_back(DescribeLabels(info->pairs));
  return described;
}

}  // namespace

std::string StatusJson(const Snapshot& snapshot, const std::optional<LastReload>& last_reload,
                       const std::optional<std::set<std::string>>& only) {
  std::string text;
  Json head = {{"version", kVersion},
               {"window_seconds", pmu::Seconds(snapshot.window)},
               {"host", DescribeHost(*snapshot.host)},
               {"reasons", Json::object()}};
  for (const pmu::CauseInfo& cause : pmu::AllCauses()) {
    if (cause.explanation != nullptr) head["reasons"][cause.name] = cause.explanation;
  }
  if (last_reload) {
    head["last_reload"] = {{"successful", last_reload->error.empty()},
                           {"time", last_reload->time},
                           {"error", last_reload->error}};
  }
  const auto is_wanted = [&](const BundleReport& report) {
    return !only || only->contains(report.bundle->name);
  };
  std::vector<const TargetReport*> targets;
  for (const TargetReport& target : snapshot.targets) {
    if (!only || std::ranges::any_of(target.bundles, is_wanted)) targets.push_back(&target);
  }
  WriteWithList(
      head, "targets", targets,
      [&](const TargetReport* target) {
        const Verdicts verdicts = VerdictsOf(*target);
        std::vector<const BundleReport*> bundles;
        for (const BundleReport& report : target->bundles) {
          if (is_wanted(report)) bundles.push_back(&report);
        }
        WriteWithList(
            DescribeTarget(*target), "bundles", bundles,
            [&](const BundleReport* bundle) { WriteBundle(*bundle, verdicts, text); }, text);
      },
      text);
  return text + "\n";
}

std::string ExplanationJson(const TargetReport& target, const std::vector<Finding>& findings,
                            bool goes_deeper) {
  Json described = DescribeTarget(target);
  described["goes_deeper"] = goes_deeper;
  described["patience"] = PatienceFor(findings);
  described["verdicts"] = DetailedVerdicts(target, findings);
  return JsonText({{"targets", Json::array({std::move(described)})}});
}

}  // namespace exporter
