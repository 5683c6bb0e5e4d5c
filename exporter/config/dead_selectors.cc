#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "exporter/config/selectors.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using pmu::Quoted;

// A cgroup that is left out takes all below it along.
bool LeavesOut(const std::string& excluded, const std::string& glob) {
  const std::vector<absl::string_view> outer = absl::StrSplit(excluded, '/', absl::SkipEmpty());
  const std::vector<absl::string_view> inner = absl::StrSplit(glob, '/', absl::SkipEmpty());
  if (outer.size() > inner.size()) return false;
  for (std::size_t i = 0; i < outer.size(); ++i) {
    // "**" may stand for several folders, which shifts all parts after it.
    const bool covers = outer[i] == "*" && (inner[i] != "**" || i + 1 == outer.size());
    if (!covers && outer[i] != inner[i]) return false;
  }
  return true;
}

}  // namespace

void WarnOfPastedCharacters(YamlReader& reader, const Node* node, bool only_at_ends) {
  static const std::string kSuspect =
      R"(([\p{Pi}\p{Pf}\p{Cf}\x{201a}\x{201e}]|[^\P{Zs} ]|[\x{2010}-\x{2014}]))";
  static const RE2 kAnywhere(kSuspect);
  static const RE2 kAtAnEnd(absl::StrCat("^", kSuspect, "|", kSuspect, "$"));
  if (node == nullptr || !RE2::PartialMatch(node->text, only_at_ends ? kAtAnEnd : kAnywhere))
    return;
  std::string character;
  RE2::PartialMatch(node->text, kAnywhere, &character);
  static const RE2 kUnseen(R"([\p{Cf}\p{Zs}])");
  reader.WarnOfDeadSelector(*node, Quoted(node->text), " matches nothing, as it has ",
                            RE2::FullMatch(character, kUnseen)
                                ? "a no-break space or an invisible character"
                                : "the typographic quote or dash " + character,
                            " in it; type it again with plain characters");
}

void WarnOfDeadGlobs(YamlReader& reader, const Node& node, const TargetConfig& target) {
  if (target.globs.empty() && !target.excluded_globs.empty()) {
    reader.WarnOfDeadSelector(node,
                              "globs that start with ! only exclude, so this matches "
                              "nothing; add a glob that selects something, like ",
                              target.kind->CountsOnUnits() ? "all" : "\"*\"");
  }
  static const RE2 kAlternatives(R"(\{.*,.*\})");
  for (const std::string& glob : target.globs) {
    if (RE2::PartialMatch(glob, kAlternatives)) {
      reader.WarnOfDeadSelector(node, Quoted(glob),
                                " matches nothing, as braces are not expanded; list each name");
    } else if (std::ranges::any_of(target.excluded_globs, [&](const auto& excluded) {
                 return LeavesOut(excluded, glob);
               })) {
      reader.WarnOfDeadSelector(node, Quoted(glob),
                                " matches nothing, as a glob that starts with ! "
                                "excludes everything that it selects");
    }
  }
}

void WarnIfNoCpuIsSelected(YamlReader& reader, const Node* node, const CpuSelector& cpus) {
  if (reader.status().ok() && !cpus.all && !cpus.isolated && cpus.listed.empty() &&
      cpus.up_to_last.empty())
    reader.WarnOfDeadSelector(*node, "this selects no CPU; write it like 0-3,8");
}

void WarnIfAllCpusAreExcluded(YamlReader& reader, const Node& node, const TargetConfig& target) {
  const CpuSelector& wanted = target.cpus;
  const CpuSelector& excluded = target.exclude_cpus;
  const bool excludes_all =
      excluded.all || std::ranges::any_of(excluded.up_to_last, [](const pmu::CpuRange& range) {
        return range.first == 0 && range.used == range.group;
      });
  const bool excludes_each = !wanted.all && wanted.up_to_last.empty() &&
                             (wanted.isolated ? excluded.isolated : !wanted.listed.empty()) &&
                             std::ranges::includes(excluded.listed, wanted.listed);
  if (excludes_all || excludes_each)
    reader.WarnOfDeadSelector(node, "this leaves the target no CPU; exclude fewer CPUs");
}

void WarnIfRegionsAreTaken(YamlReader& reader, const Node& key,
                           std::span<const TargetConfig> targets) {
  const TargetConfig& last = targets.back();
  if (!last.kind->UsesProbe() || !reader.status().ok()) return;
  for (const TargetConfig& earlier : targets.first(targets.size() - 1)) {
    if (!earlier.kind->UsesProbe() || earlier.threads != last.threads) continue;
    return reader.WarnOfDeadSelector(
        key, "a thread's regions go to one target only, and the earlier target ",
        Quoted(earlier.name), " selects the same threads; move these bundles to that target");
  }
}

}  // namespace exporter
