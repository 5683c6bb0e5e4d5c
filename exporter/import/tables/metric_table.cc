#include "exporter/import/tables/metric_table.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/events/table_files.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using pmu::TextOf;
using TableJson = nlohmann::json;

std::vector<std::string> GroupsOf(const TableJson& entry) {
  return absl::StrSplit(TextOf(entry, "MetricGroup"), ';', absl::SkipWhitespace());
}

const TableJson& ListUnder(const TableJson& object, const char* key) {
  static const TableJson kEmpty = TableJson::array();
  return object.contains(key) && object.at(key).is_array() ? object.at(key) : kEmpty;
}

VendorMetric ReadIntelsMetric(const TableJson& entry) {
  const std::string name = TextOf(entry, "MetricName");
  const bool is_top_down = TextOf(entry, "Category") == "TMA";
  const std::string levels = TextOf(entry, "ResolutionLevels");
  VendorMetric metric{.name = name,
                      .perf_name = is_top_down ? "tma_" + absl::AsciiStrToLower(name) : name,
                      .description = TextOf(entry, "BriefDescription"),
                      .formula = TextOf(entry, "Formula"),
                      .unit = TextOf(entry, "UnitOfMeasure"),
                      .groups = GroupsOf(entry),
                      .parent = TextOf(entry, "ParentCategory"),
                      .takes_tsc_as_ticks = is_top_down,
                      .is_for_whole_cores = absl::StrContains(levels, "CORE") &&
                                            !absl::StrContains(levels, "THREAD")};
  for (const char* key : {"Events", "Constants"}) {
    for (const TableJson& input : ListUnder(entry, key))
      metric.aliases[TextOf(input, "Alias")] = TextOf(input, "Name");
  }
  // Intel gives the level 1 to all that is outside the tree, too.
  const bool is_in_tree =
      is_top_down && !name.starts_with("Info_") && !name.starts_with("Bottleneck_");
  if (is_in_tree && !absl::SimpleAtoi(TextOf(entry, "Level"), &metric.level)) metric.level = 0;
  if (metric.level > 0) metric.tree = ReadTreeFacts(entry);
  const std::string domain = TextOf(entry, "CountDomain");
  if (metric.unit.empty() && (domain.ends_with("/sec") || domain.ends_with("Seconds")))
    metric.unit = domain;
  return metric;
}

VendorMetric ReadLinuxsMetric(const TableJson& entry) {
  VendorMetric metric{.name = TextOf(entry, "MetricName"),
                      .perf_name = TextOf(entry, "MetricName"),
                      .description = TextOf(entry, "BriefDescription"),
                      .formula = TextOf(entry, "MetricExpr"),
                      .groups = GroupsOf(entry)};
  static const RE2 kScaleUnit(R"(([\d.]+(?:[eE][-+]?\d+)?)\s*(.*))");
  static const RE2 kLevel(R"((?:Topdown|Pipeline)L(\d))");
  static const RE2 kParent(R"((\w+)_group)");
  std::string scale = "1";
  RE2::FullMatch(TextOf(entry, "ScaleUnit"), kScaleUnit, &scale, &metric.unit);
  if (!absl::SimpleAtod(scale, &metric.scale)) metric.scale = NAN;
  for (const std::string& group : metric.groups) {
    RE2::FullMatch(group, kLevel, &metric.level);
    if (!group.starts_with("tma_L")) RE2::FullMatch(group, kParent, &metric.parent);
  }
  if (metric.level > 0) metric.tree = ReadTreeFacts(entry);
  return metric;
}

// Both vendors' metrics answer to the groups that perf has for the tree.
void AddGroupsOfTree(VendorMetric& metric) {
  std::vector<std::string> groups;
  if (metric.level > 0) groups.push_back(absl::StrCat("TopdownL", metric.level));
  if (metric.level > 1 && metric.name != metric.perf_name)
    groups.push_back(absl::StrCat("tma_", absl::AsciiStrToLower(metric.parent), "_group"));
  for (std::string& group : groups) {
    if (!pmu::Contains(metric.groups, group)) metric.groups.push_back(std::move(group));
  }
}

void AddRetireLatencies(const TableJson& file, MetricTable& table) {
  const auto add = [&](const std::string& event, const TableJson& entry, const char* key) {
    if (entry.contains(key) && entry.at(key).is_number())
      table.retire_latencies.try_emplace(absl::AsciiStrToUpper(event), entry.at(key).get<double>());
  };
  if (file.contains("Data")) {
    for (const auto& item : file.at("Data").items()) add(item.key(), item.value(), "MEAN");
  } else if (file.is_array()) {
    for (const TableJson& entry : file)
      add(TextOf(entry, "EventName"), entry, "RetirementLatencyMean");
  }
}

absl::Status AddFolder(const std::string& folder, std::size_t number, const pmu::Core& core,
                       MetricTable& table) {
  PMU_ASSIGN_OR_RETURN(const pmu::TableFiles files, pmu::FindTableFiles(folder, core));
  for (const std::string& path : files.standard) PMU_RETURN_IF_ERROR(pmu::ReadTable(path).status());
  const TableJson standard = pmu::ReadStandardEntries(files);
  table.is_hybrid |= files.is_hybrid;
  std::vector<std::string> paths = files.metrics;
  paths.insert(paths.end(), files.retire_latencies.begin(), files.retire_latencies.end());
  for (const std::string& path : paths) {
    PMU_ASSIGN_OR_RETURN(const TableJson file, pmu::ReadTable(path));
    AddRetireLatencies(file, table);
    table.is_hybrid |= file.is_array() && std::ranges::any_of(file, [](const auto& entry) {
                         return TextOf(entry, "Unit") == "cpu_core";
                       });
    for (VendorMetric& metric : ParseMetrics(file, standard, core)) {
      metric.file = std::string(absl::StripPrefix(absl::StripPrefix(path, folder), "/"));
      metric.folder = number;
      table.metrics.push_back(std::move(metric));
    }
  }
  return absl::OkStatus();
}

void PutInTreeOrder(MetricTable& table) {
  std::vector<const VendorMetric*> ordered;
  std::set<const VendorMetric*> seen;
  const std::function<void(const VendorMetric&)> visit = [&](const VendorMetric& metric) {
    if (!seen.insert(&metric).second) return;
    ordered.push_back(&metric);
    for (const VendorMetric* child : table.ChildrenOf(metric)) visit(*child);
  };
  for (const bool is_root : {true, false}) {
    for (const VendorMetric& metric : table.metrics) {
      if ((metric.level == 1) == is_root) visit(metric);
    }
  }
  table.metrics = pmu::Mapped(ordered, [](const VendorMetric* metric) { return *metric; });
}

}  // namespace

std::vector<const VendorMetric*> MetricTable::ChildrenOf(const VendorMetric& parent) const {
  std::vector<const VendorMetric*> children;
  for (const VendorMetric& metric : metrics) {
    if (metric.parent == parent.name && metric.folder == parent.folder &&
        metric.level > parent.level)
      children.push_back(&metric);
  }
  return children;
}

std::vector<VendorMetric> ParseMetrics(const TableJson& file, const TableJson& standard,
                                       const pmu::Core& core) {
  constexpr int kDeepestLevel = 9;
  std::vector metrics = pmu::Mapped(ListUnder(file, "Metrics"), ReadIntelsMetric);
  for (const TableJson& listed : file) {
    if (!listed.contains("MetricExpr") && !listed.contains("ArchStdEvent")) continue;
    const TableJson entry = pmu::WithStandardFields(listed, standard);
    if (entry.contains("MetricExpr") && (pmu::IsOfCore(entry, core) || !pmu::IsOfSomeCore(entry)))
      metrics.push_back(ReadLinuxsMetric(entry));
  }
  std::erase_if(metrics, [](const VendorMetric& metric) { return metric.name.empty(); });
  for (VendorMetric& metric : metrics) {
    metric.level = std::clamp(metric.level, 0, kDeepestLevel);
    if (metric.level < 2) metric.parent.clear();
    AddGroupsOfTree(metric);
  }
  return metrics;
}

absl::StatusOr<MetricTable> ReadMetricTable(const std::vector<std::string>& folders,
                                            const pmu::Core& core) {
  constexpr std::size_t kMostMetrics = 5000;
  MetricTable table;
  for (std::size_t i = 0; i < folders.size(); ++i)
    PMU_RETURN_IF_ERROR(AddFolder(folders[i], i, core, table));
  if (table.metrics.size() > kMostMetrics)
    return pmu::Invalid("the tables have more than ", kMostMetrics, " metrics for one CPU");
  std::set<std::pair<std::size_t, std::string>> seen;
  std::erase_if(table.metrics, [&](const VendorMetric& metric) {
    return !seen.emplace(metric.folder, metric.name).second;
  });
  PutInTreeOrder(table);
  return table;
}

std::string FirstSentence(const std::string& description) {
  static const RE2 kSentence(R"((.*?(?:[\])%"']|\w\w))\.(?: [A-Z(].*)?)");
  static const RE2 kOpening("^(?i)this (?:metric|category|event) (?:represents |is )?(?:the )?");
  std::string line = absl::StrJoin(
      absl::StrSplit(pmu::ValidUtf8(description), absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()),
      " ");
  std::string sentence;
  if (!RE2::FullMatch(line, kSentence, &sentence))
    sentence = std::string(absl::StripSuffix(line, "."));
  RE2::Replace(&sentence, kOpening, "");
  if (sentence.empty()) return "";
  sentence[0] = absl::ascii_toupper(sentence[0]);
  return sentence + ".";
}

}  // namespace exporter
