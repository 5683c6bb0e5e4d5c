#include "exporter/config/names.h"

#include <prometheus/check_names.h>

#include <cmath>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using Words = std::initializer_list<absl::string_view>;

constexpr std::size_t kLongestName = 96;

std::string SnakeCase(std::string name) {
  RE2::GlobalReplace(&name, "([a-z])([A-Z])", "\\1_\\2");
  RE2::GlobalReplace(&name, "[^A-Za-z0-9]+", "_");
  if (name.empty() || !absl::ascii_isalpha(name[0])) name.insert(0, "n");
  return absl::AsciiStrToLower(name);
}

bool IsTaken(const std::string& name, NameKind kind) {
  if (kind == NameKind::kLabel) {
    return pmu::Contains(Words{"target", "bundle", "cpu", "process", "thread", "tid", "cgroup",
                               "socket", "unit", "code_region", "mode", "core_type", "pod_uid",
                               "container_id", "job", "instance", "le", "quantile"},
                         name);
  }
  return IsBuiltinInput(name) || name == "min" || name == "max" ||
         (kind != NameKind::kTerm && (name == "enabled_seconds" || name == "running_seconds")) ||
         (kind == NameKind::kMetric && name == "info");
}

// Why `promtool check metrics` would refuse the name. Empty if it would not.
std::string LintFault(const std::string& name, NameKind kind) {
  if (kind == NameKind::kCounter && absl::EndsWith(name, "_total")) {
    return absl::StrCat("ends in _total, which the exporter adds to every counter; did you mean ",
                        pmu::Quoted(absl::StripSuffix(name, "_total")), "?");
  }
  const std::vector<std::string> words = absl::StrSplit(absl::AsciiStrToLower(name), '_');
  if (kind == NameKind::kMetric &&
      pmu::Contains(Words{"total", "count", "sum", "bucket"}, words.back())) {
    return absl::StrCat("ends in ", words.back(),
                        ", which Prometheus reserves for counters and histograms; rename it");
  }
  for (const std::string& word : words) {
    if (pmu::Contains(Words{"counter", "gauge", "histogram", "summary"}, word)) {
      return absl::StrCat("contains the type name \"", word,
                          "\", which promtool refuses; leave it out");
    }
    if (pmu::Contains(Words{"ms", "us", "ns", "sec", "kb", "mb", "gb", "tb", "pb"}, word)) {
      return absl::StrCat("contains the abbreviated unit \"", word,
                          "\", which promtool refuses; use seconds or bytes, with a scale");
    }
  }
  return "";
}

// These get only a warning: they are seldom meant as units, and Prometheus itself accepts them.
std::string UnitLikeWordIn(const std::string& name) {
  static const RE2 kUnitLike(
      "(?i)(?:^|_)([sbmhd]|minutes|hours|days|weeks|bits|"
      "(?:pico|nano|micro|milli|kilo|kibi|mega|giga|gibi|tera)(?:seconds|bytes|bits|joules))(?:_|$"
      ")");
  std::string word;
  RE2::PartialMatch(name, kUnitLike, &word);
  return word;
}

bool IsExported(NameKind kind) { return kind == NameKind::kCounter || kind == NameKind::kMetric; }

std::string NameFault(const std::string& name, NameKind kind) {
  std::string fault = SpellingFault(name);
  if (fault.empty() && IsTaken(name, kind)) fault = "collides with a built-in name; rename it";
  if (fault.empty() && IsExported(kind)) fault = LintFault(name, kind);
  return fault;
}

}  // namespace

bool IsCleanName(const std::string& name, NameKind kind) {
  return NameFault(name, kind).empty() && (!IsExported(kind) || UnitLikeWordIn(name).empty());
}

std::string SpellingFault(const std::string& name) {
  static const RE2 kCamelCase("[a-z][A-Z]");
  if (name.size() > kLongestName)
    return absl::StrCat("is longer than ", kLongestName, " bytes; shorten it");
  // A colon can stand neither in a formula nor in a label's name.
  if (!prometheus::CheckMetricName(name) || absl::StrContains(name, ':') ||
      RE2::PartialMatch(name, kCamelCase)) {
    return absl::StrCat("is not a snake_case name; did you mean ", pmu::Quoted(SnakeCase(name)),
                        "?");
  }
  return "";
}

bool IsBuiltinInput(const std::string& name) {
  return name == "seconds" || name == "packets" || name == "calls" || absl::StrContains(name, '.');
}

std::string ReadName(YamlReader& reader, const Node& node, NameKind kind) {
  std::string name = reader.Text(&node);
  if (const std::string fault = NameFault(name, kind); !fault.empty())
    reader.Fail(node, pmu::Quoted(name), " ", fault);
  if (const std::string word = UnitLikeWordIn(name); IsExported(kind) && !word.empty()) {
    reader.Warn(node, "promtool will mistake the \"", word, "\" in ", pmu::Quoted(name),
                " for a unit other than seconds or bytes");
  }
  return name;
}

NamedValues HostValues(const pmu::Machine& machine, const pmu::Core& core,
                       const pmu::Topology& topology) {
  std::set<int> sockets;
  std::set<int> numa_nodes;
  for (const auto& [cpu, info] : topology.cpus) {
    sockets.insert(info.socket);
    numa_nodes.insert(info.numa_node);
  }
  const auto known = [&](double value) {
    return machine.is_from_catalog || value == 0 ? NAN : value;
  };
  return {{"host.smt", core.name.has_smt ? 1 : 0},
          {"host.threads_per_core", core.name.has_smt ? 2 : 1},
          {"host.slots", core.source.slots > 0 ? core.source.slots : NAN},
          {"host.tsc_hertz", known(machine.tsc_hertz)},
          {"host.cpus", known(topology.online.size())},
          {"host.cores", known(topology.core_count)},
          {"host.cores_per_socket", known(topology.core_count) / known(sockets.size())},
          {"host.sockets", known(sockets.size())},
          {"host.numa_nodes", known(numa_nodes.size())},
          {"target.is_cpus", 0}};
}

}  // namespace exporter
