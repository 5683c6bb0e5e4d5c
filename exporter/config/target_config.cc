#include "exporter/config/target_config.h"

#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using pmu::Quoted;

// In the order of Scope.
const std::vector<std::string>& SelectorKeys() {
  static const std::vector<std::string> kKeys = {"cpus", "threads", "cgroups", "uncore", "regions"};
  return kKeys;
}

CpuSelector ReadCpus(YamlReader& reader, const Node* node) {
  CpuSelector selector;
  for (const Node* item : reader.Items(node)) {
    const std::string text = absl::AsciiStrToLower(reader.Text(item));
    if (text == "all") {
      selector.all = true;
    } else if (text == "isolated") {
      selector.isolated = true;
    } else if (absl::StatusOr<pmu::CpuList> cpus = pmu::ParseCpuList(text); cpus.ok()) {
      selector.listed.merge(*cpus);
    } else {
      reader.Fail(
          *item, absl::StrCat(cpus.status().message(), pmu::DidYouMean(text, {"all", "isolated"})));
    }
    if (!reader.status().ok()) break;
  }
  return selector;
}

// A name over 15 bytes gets only a warning, because the kernel's own threads can have longer ones.
pmu::Pattern ReadTaskName(YamlReader& reader, const Node* node) {
  static const RE2 kLongLiteral(R"(([\w -]{15})[\w -]+)");
  if (std::string kept; RE2::FullMatch(reader.Text(node), kLongLiteral, &kept)) {
    reader.Warn(
        *node, absl::StrCat("the kernel cuts a program's names at 15 bytes; write ", Quoted(kept)));
  }
  return reader.Regex(node);
}

ThreadSelector ReadThreads(YamlReader& reader, const Node& node) {
  reader.ExpectKeys(node, {"process", "thread", "cmdline", "pid", "pidfile"});
  for (const auto& [key, value] : node.entries) reader.Required(node, key->text, "NAME");
  return {.process = ReadTaskName(reader, node.Find("process")),
          .thread = ReadTaskName(reader, node.Find("thread")),
          .cmdline = reader.Regex(node.Find("cmdline")),
          .pid = static_cast<int>(
              reader.Integer(node.Find("pid"), 1, std::numeric_limits<int>::max(), 0)),
          .pidfile = reader.Path(node.Find("pidfile"))};
}

std::vector<std::string> ReadGlobs(YamlReader& reader, const Node& node) {
  constexpr std::size_t kMaxGlobs = 1000;
  constexpr std::size_t kLongestGlob = 1024;
  std::vector<std::string> globs;
  for (const Node* item : reader.Items(&node)) {
    std::string glob = reader.Text(item);
    if (glob.empty() || absl::StrContains("/" + glob + "/", "/../")) {
      reader.Fail(*item, "a glob must be a path below the root, like system.slice/*.service");
    }
    if (globs.size() == kMaxGlobs || glob.size() > kLongestGlob) {
      reader.Fail(*item, absl::StrCat("the limit is ", kMaxGlobs, " globs of ", kLongestGlob,
                                      " bytes; use * in fewer"));
    }
    static const RE2 kMountPoint("^/sys/fs/cgroup(?:/unified|/perf_event)?(?:/|$)");
    RE2::Replace(&glob, kMountPoint, "/");
    globs.push_back(absl::EqualsIgnoreCase(glob, "all") ? "all" : glob);
  }
  return globs;
}

Scope ReadScope(YamlReader& reader, const Node& key, const Node& node) {
  std::optional<Scope> scope;
  for (std::size_t i = 0; i < SelectorKeys().size(); ++i) {
    const Node* selector = node.Find(SelectorKeys()[i]);
    if (selector == nullptr) continue;
    if (scope) {
      reader.Fail(*selector,
                  absl::StrCat("a target has only one of ", pmu::JoinWords(SelectorKeys()),
                               "; make a second target"));
    }
    scope = static_cast<Scope>(i);
  }
  if (!scope) {
    reader.Fail(key, absl::StrCat("target ", Quoted(key.text), " selects nothing; add ",
                                  pmu::JoinWords(SelectorKeys(), "or"), ", like cpus: all"));
  }
  return scope.value_or(Scope::kCpu);
}

void ReadSelector(YamlReader& reader, const Node& node, TargetConfig& target) {
  const std::string& key = SelectorKeys()[static_cast<std::size_t>(target.scope)];
  if (target.scope == Scope::kCpu) {
    target.cpus = ReadCpus(reader, &reader.Required(node, "cpus", "all"));
  } else if (FollowsThreads(target.scope)) {
    target.threads = ReadThreads(reader, reader.Required(node, key, "{process: NAME}"));
  } else {
    target.cpus.all = true;
    target.globs =
        ReadGlobs(reader, reader.Required(node, key, key == "uncore" ? "all" : "[system.slice/*]"));
  }
  if (const Node* excluded = node.Find("exclude_cpus")) {
    if (FollowsThreads(target.scope)) {
      reader.Fail(*excluded, "exclude_cpus goes with cpus, cgroups or uncore; remove it");
    }
    target.exclude_cpus = ReadCpus(reader, excluded);
  }
  if (const Node* by = node.Find("by")) {
    if (!FollowsThreads(target.scope))
      reader.Fail(*by, "by goes with threads or regions; remove it");
    target.by_tid = reader.Choice(*by, "value", {"name", "tid"}) == 1;
  }
}

void ReadBundles(YamlReader& reader, const Node& node, const BundleLibrary& library,
                 TargetConfig& target) {
  std::vector<std::string> names;
  for (const Node* item : reader.Items(&reader.Required(node, "bundles", "[scheduler]"))) {
    const std::string name = reader.Text(item);
    if (pmu::Contains(names, name)) {
      reader.Fail(*item, absl::StrCat("bundle ", Quoted(name), " is listed twice; remove one"));
    }
    if (!reader.status().ok()) return;
    names.push_back(name);
    const absl::StatusOr<std::shared_ptr<const Bundle>> bundle = library.Find(name);
    const absl::Status status = bundle.ok() ? CheckScope(**bundle, target.scope) : bundle.status();
    if (!status.ok()) return reader.Fail(*item, status.message());
    target.bundles.push_back(*bundle);
  }
}

}  // namespace

std::string ThreadSelector::Describe() const {
  std::vector<std::string> parts;
  if (process.is_set()) parts.push_back("process " + Quoted(process.text()));
  if (thread.is_set()) parts.push_back("thread " + Quoted(thread.text()));
  if (cmdline.is_set()) parts.push_back("cmdline " + Quoted(cmdline.text()));
  if (pid != 0) parts.push_back(absl::StrCat("pid ", pid));
  if (!pidfile.empty()) parts.push_back("pidfile " + Quoted(pidfile));
  return pmu::JoinWords(parts);
}

absl::Status CheckScope(const Bundle& bundle, Scope scope) {
  if (bundle.scopes.empty() || pmu::Contains(bundle.scopes, scope)) return absl::OkStatus();
  std::vector<std::string> names;
  names.reserve(bundle.scopes.size());
  for (const Scope allowed : bundle.scopes) names.push_back(ScopeName(allowed));
  return absl::InvalidArgumentError(
      absl::StrCat("bundle ", Quoted(bundle.name), " is not for the scope ", ScopeName(scope),
                   "; put it on a target of the scope ", pmu::JoinWords(names, "or")));
}

TargetConfig ReadTarget(YamlReader& reader, const Node& key, const Node& node,
                        const BundleLibrary& library) {
  std::vector<std::string> keys = SelectorKeys();
  keys.insert(keys.end(),
              {"exclude_cpus", "by", "bundles", "packets", "max_instances", "max_series"});
  reader.ExpectKeys(node, keys);
  if (key.text.empty() || key.text.size() > 128 || pmu::ValidUtf8(key.text) != key.text) {
    reader.Fail(key, "a target's name must be 1 to 128 bytes of UTF-8; rename it");
  }
  TargetConfig target{.name = key.text, .scope = ReadScope(reader, key, node)};
  ReadSelector(reader, node, target);
  ReadBundles(reader, node, library, target);
  target.packets = ReadPackets(reader, node.Find("packets"), target.scope);
  const auto limit = [&](const char* name, std::size_t otherwise) {
    return reader.Integer(node.Find(name), 1, 10'000'000, static_cast<std::int64_t>(otherwise));
  };
  target.max_instances = limit("max_instances", target.max_instances);
  target.max_series = limit("max_series", target.max_series);
  return target;
}

}  // namespace exporter
