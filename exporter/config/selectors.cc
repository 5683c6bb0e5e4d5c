#include "exporter/config/selectors.h"

#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using pmu::Quoted;

CpuSelector ReadCpus(YamlReader& reader, const Node* node) {
  CpuSelector selector;
  for (const Node* item : reader.Items(node)) {
    const std::string text = absl::AsciiStrToLower(reader.Text(item));
    if (text == "all") {
      selector.all = true;
    } else if (text == "isolated") {
      selector.isolated = true;
    } else if (const auto cpus = pmu::ParseCpuRanges(text); cpus.ok()) {
      selector.listed.merge(pmu::FixedCpusOf(*cpus));
      std::ranges::copy_if(*cpus, std::back_inserter(selector.up_to_last),
                           std::mem_fn(&pmu::CpuRange::DependsOnMachine));
    } else {
      reader.Fail(*item, cpus.status().message(), pmu::DidYouMean(text, {"all", "isolated"}));
    }
    if (!reader.status().ok()) break;
  }
  return selector;
}

// These get only a warning: the kernel's own threads can have longer names, and a program can give
// itself any.
pmu::Pattern ReadTaskName(YamlReader& reader, const Node* node) {
  static const RE2 kLongLiteral(R"(([\w .-]{15})[\w .-]+)");
  static const RE2 kPath(R"(/(?:[\w.-]+/)+([\w.-]{1,15})[\w.-]*)");
  static const RE2 kList(R"([\w-]+(?:, ?[\w-]+)+)");
  const std::string text = reader.Text(node);
  if (std::string kept; RE2::FullMatch(text, kPath, &kept)) {
    reader.Warn(*node, "a program's name does not include its folder; write ", Quoted(kept));
  } else if (RE2::FullMatch(text, kLongLiteral, &kept)) {
    reader.Warn(*node, "the kernel cuts process and thread names at 15 bytes; write ",
                Quoted(kept));
  } else if (RE2::FullMatch(text, kList)) {
    reader.Warn(*node, "this is read as one name; to match several names, write them like \"a|b\"");
  }
  WarnOfPastedCharacters(reader, node);
  return reader.Regex(node);
}

ThreadSelector ReadThreads(YamlReader& reader, const Node& node, const TargetKind& kind) {
  std::vector<std::string> keys = {"process", "thread", "cmdline", "pid", "pidfile"};
  if (!kind.FollowsThreads()) std::erase(keys, "thread");
  reader.ExpectKeys(node, keys);
  for (const auto& [key, value] : node.entries) reader.Required(node, key->text, "NAME");
  if (!reader.status().ok()) return {};
  WarnOfPastedCharacters(reader, node.Find("cmdline"), /*only_at_ends=*/true);
  WarnOfPastedCharacters(reader, node.Find("pidfile"), /*only_at_ends=*/true);
  const auto part = [&](const char* key) {
    const Node* value = node.Find(key);
    return value != nullptr && reader.NextPart() ? value : nullptr;
  };
  return {
      .process = ReadTaskName(reader, part("process")),
      .thread = ReadTaskName(reader, part("thread")),
      .cmdline = reader.Regex(part("cmdline")),
      .pid = static_cast<int>(reader.Integer(part("pid"), 1, std::numeric_limits<int>::max(), 0)),
      .pidfile = reader.Path(part("pidfile"))};
}

void ReadGlobs(YamlReader& reader, const Node& node, TargetConfig& target) {
  constexpr std::size_t kMaxGlobs = 1000;
  constexpr std::size_t kLongestGlob = 1024;
  for (const Node* item : reader.Items(&node)) {
    std::string glob = reader.Text(item);
    const bool excludes = glob.starts_with('!') && glob.size() > 1;
    if (excludes) glob = std::string(absl::StripLeadingAsciiWhitespace(glob.substr(1)));
    if (glob.empty() || absl::StrContains("/" + glob + "/", "/../")) {
      reader.Fail(*item,
                  "a glob must be a path below the root, like system.slice/**/*.service; put a "
                  "glob that starts with ! in quotes");
    }
    if (target.globs.size() + target.excluded_globs.size() == kMaxGlobs ||
        glob.size() > kLongestGlob) {
      reader.Fail(*item, "the limit is ", kMaxGlobs, " globs of ", kLongestGlob,
                  " bytes; use * to cover the same names with fewer or shorter globs");
    }
    if (!reader.status().ok()) return;
    WarnOfPastedCharacters(reader, item);
    static const RE2 kMountPoint("^/sys/fs/cgroup(?:/unified|/perf_event)?(?:/|$)");
    RE2::Replace(&glob, kMountPoint, "/");
    if (glob.starts_with("./")) glob.erase(0, 1);
    (excludes ? target.excluded_globs : target.globs)
        .push_back(absl::EqualsIgnoreCase(glob, "all") ? "all" : glob);
  }
  WarnOfDeadGlobs(reader, node, target);
}

}  // namespace

void ReadSelector(YamlReader& reader, const Node& node, TargetConfig& target) {
  using Selector = TargetKind::Selector;
  const TargetKind& kind = *target.kind;
  const auto selector = [&](const char* example) -> const Node& {
    return reader.Required(node, kind.key, example);
  };
  const bool takes_cpus = kind.CountsOnCpus() || kind.CountsOnUnits();
  target.cpus.all = takes_cpus;
  if (kind.selector == Selector::kNodes) {
    target.packets = ReadNodes(reader, selector("vpp"));
  } else if (kind.selector == Selector::kCpus) {
    target.cpus = ReadCpus(reader, &selector("all"));
    WarnIfNoCpuIsSelected(reader, node.Find("cpus"), target.cpus);
  } else if (kind.selector == Selector::kThreads || kind.selector == Selector::kProcesses) {
    target.threads = ReadThreads(reader, selector("{process: NAME}"), kind);
  } else {
    ReadGlobs(reader, selector(kind.CountsOnUnits() ? "all" : "[system.slice/*]"), target);
  }
  reader.NextPart();
  if (const Node* excluded = node.Find("exclude_cpus")) {
    if (!takes_cpus) {
      reader.Fail(*excluded,
                  "exclude_cpus applies only to a target with cpus, cgroups, processes or uncore; "
                  "remove it");
    }
    target.exclude_cpus = ReadCpus(reader, excluded);
    WarnIfAllCpusAreExcluded(reader, *excluded, target);
  }
  reader.NextPart();
  if (const Node* by = node.Find("by")) {
    if (!kind.FollowsThreads())
      reader.Fail(*by, "the key by applies only to a target with threads or regions; remove it");
    target.by_tid = reader.Choice(*by, "value", {"name", "tid"}) == 1;
  }
}

}  // namespace exporter
