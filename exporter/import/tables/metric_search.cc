#include "exporter/import/tables/metric_search.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"

namespace exporter {
namespace {

std::string LettersAndDigits(std::string text) {
  std::erase_if(text, [](char letter) { return !absl::ascii_isalnum(letter); });
  return absl::AsciiStrToLower(text);
}

template <typename Condition>
std::vector<const VendorMetric*> MetricsWhere(const MetricTable& table,
                                              const Condition& condition) {
  std::vector<const VendorMetric*> found = AllMetrics(table);
  std::erase_if(found, [&](const VendorMetric* metric) { return !condition(*metric); });
  return found;
}

}  // namespace

std::vector<const VendorMetric*> AllMetrics(const MetricTable& table) {
  std::map<std::string, std::size_t> first_folders;
  for (const VendorMetric& metric : table.metrics) {
    std::size_t& first = first_folders.try_emplace(metric.perf_name, metric.folder).first->second;
    first = std::min(first, metric.folder);
  }
  std::vector<const VendorMetric*> all;
  for (const VendorMetric& metric : table.metrics) {
    if (first_folders.at(metric.perf_name) == metric.folder) all.push_back(&metric);
  }
  return all;
}

const VendorMetric* FindMetric(const MetricTable& table, const std::string& name) {
  const std::string key = LettersAndDigits(name);
  // Lower is nearer. Linux's files add tma_ to Intel's names, and AMD's and Arm's have none.
  const auto distance = [&](const VendorMetric* metric) {
    if (name == metric->name) return 0;
    if (absl::EqualsIgnoreCase(name, metric->name) ||
        absl::EqualsIgnoreCase(name, metric->perf_name))
      return 1;
    if (absl::EqualsIgnoreCase("tma_" + name, metric->perf_name)) return 1;
    const std::string perfs = LettersAndDigits(metric->perf_name);
    const bool is_alike = key == perfs || key == LettersAndDigits(metric->name) ||
                          "tma" + key == perfs || key == "tma" + perfs;
    return is_alike ? 2 : 3;
  };
  const VendorMetric* nearest = nullptr;
  int least = 3;
  for (const VendorMetric* metric : AllMetrics(table)) {
    if (distance(metric) >= least) continue;
    nearest = metric;
    least = distance(metric);
  }
  // The group MemoryBound does not even have the metric Memory_Bound.
  const auto is_of_group = [&](const VendorMetric& metric) {
    return std::ranges::any_of(metric.groups, [&](const std::string& group) {
      return absl::EqualsIgnoreCase(group, name);
    });
  };
  const bool is_group = least == 2 && std::ranges::any_of(table.metrics, is_of_group);
  return is_group ? nullptr : nearest;
}

std::vector<const VendorMetric*> MembersOfGroup(const MetricTable& table,
                                                const std::string& group) {
  const std::string key = LettersAndDigits(group);
  return MetricsWhere(table, [&](const VendorMetric& metric) {
    return std::ranges::any_of(
        metric.groups, [&](const std::string& own) { return LettersAndDigits(own) == key; });
  });
}

std::vector<const VendorMetric*> SearchMetrics(const MetricTable& table,
                                               const std::string& pattern) {
  const bool is_glob = pattern.find_first_of("*?[") != std::string::npos;
  const std::string key = LettersAndDigits(pattern);
  const auto matches = [&](const std::string& name) {
    return is_glob ? ::fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0
                   : !key.empty() && absl::StrContains(LettersAndDigits(name), key);
  };
  return MetricsWhere(table, [&](const VendorMetric& metric) {
    return matches(metric.name) || matches(metric.perf_name) ||
           std::ranges::any_of(metric.groups, matches) ||
           absl::StrContains(absl::AsciiStrToLower(metric.description),
                             absl::AsciiStrToLower(pattern));
  });
}

std::vector<std::string> MetricNames(const MetricTable& table) {
  std::set<std::string> names;
  for (const VendorMetric& metric : table.metrics) {
    names.insert({metric.name, metric.perf_name});
    names.insert(metric.groups.begin(), metric.groups.end());
  }
  return {names.begin(), names.end()};
}

}  // namespace exporter
