#include "exporter/config/target_config.h"

#include "absl/strings/str_cat.h"
#include "exporter/config/selectors.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

using pmu::Quoted;

std::vector<std::string> SelectorKeys() {
  std::vector<std::string> keys;
  keys.reserve(kinds::kOfFiles.size());
  for (const TargetKind* kind : kinds::kOfFiles) keys.emplace_back(kind->key);
  return keys;
}

// Null after a fault.
const TargetKind* ReadTargetKind(YamlReader& reader, const Node& key, const Node& node) {
  const TargetKind* kind = nullptr;
  for (const TargetKind* one : kinds::kOfFiles) {
    const Node* selector = node.Find(one->key);
    if (selector == nullptr) continue;
    if (kind != nullptr) {
      reader.Fail(*selector, "a target can have only one of ", pmu::JoinWords(SelectorKeys()),
                  "; make a second target");
    }
    kind = one;
  }
  if (kind == nullptr) {
    reader.FailForLack(node, key,
                       absl::StrCat("target ", Quoted(key.text), " selects nothing; add ",
                                    pmu::JoinWords(SelectorKeys(), "or"), ", like cpus: all"));
  }
  return reader.status().ok() ? kind : nullptr;
}

// Without a kind, the bundles are only looked up.
void ReadBundles(YamlReader& reader, const Node& node, const BundleLibrary& library,
                 const TargetKind* kind, TargetConfig& target) {
  std::vector<std::string> names;
  for (const Node* item : reader.Items(&reader.Required(node, "bundles", "[scheduler]"))) {
    if (!reader.NextPart()) return;
    const std::string name = reader.Text(item);
    if (pmu::Contains(names, name))
      reader.Fail(*item, "bundle ", Quoted(name), " is listed twice; remove one");
    if (!reader.status().ok() || library.IsSpoilt(name)) continue;
    names.push_back(name);
    const absl::StatusOr<std::shared_ptr<const Bundle>> bundle = library.Find(name);
    const absl::Status status =
        bundle.ok() && kind != nullptr ? CheckScope(**bundle, kind->scope) : bundle.status();
    if (!status.ok()) reader.Fail(*item, status.message());
    if (status.ok() && kind != nullptr) target.bundles.push_back(*bundle);
  }
}

// A name need not be among the target's bundles, since Helm keeps this key where a user replaces
// those.
void ReadGiveUp(YamlReader& reader, const Node* node, const BundleLibrary& library,
                TargetConfig& target) {
  if (node != nullptr && !target.kind->CountsOnCpus())
    return reader.Fail(
        *node, "give_up applies only to a target with cpus, cgroups or processes; remove it");
  for (const Node* item : reader.Items(node)) {
    const std::string name = reader.Text(item);
    if (!reader.status().ok() || library.IsSpoilt(name)) continue;
    if (const absl::Status found = library.Find(name).status(); !found.ok())
      reader.Fail(*item, found.message());
    target.give_up.insert(name);
  }
}

void ReadMaxOverhead(YamlReader& reader, const Node* node, TargetConfig& target) {
  if (target.kind->UsesProbe()) target.max_overhead = 0.02;
  if (node == nullptr) return;
  if (!target.kind->UsesProbe())
    reader.Fail(*node, "max_overhead applies only to a target with regions; remove it");
  // A bare 0.5 could mean half or half a percent.
  const std::optional<double> percent = ParsePercent(reader.Text(node));
  if (percent && *percent >= 0.01 && *percent <= 100) {
    target.max_overhead = *percent < 100 ? *percent / 100 : 0;
  } else {
    reader.Fail(*node, "expected a percentage from 0.01% to 100%; write it like 2% or 0.5%");
  }
}

void ReadSampleInterval(YamlReader& reader, const Node* node, TargetConfig& target) {
  if (node == nullptr) return;
  if (!target.packets.IsDataplane() || target.kind->has_calls ||
      target.kind->worker_key == WorkerKey::kNone) {
    reader.Fail(*node,
                "sample_interval applies only to a cpus or threads target that has packets: dpdk, "
                "vpp or ovs; remove it");
  }
  target.packets.sample_interval = reader.Duration(node, std::chrono::milliseconds(10), {});
}

void ReadMethod(YamlReader& reader, const Node* node, TargetConfig& target) {
  if (node == nullptr) return;
  if (target.kind->lead != TargetKind::Lead::kGroupsOrBpf)
    reader.Fail(*node, "method applies only to a target with cgroups; remove it");
  target.method = static_cast<Method>(reader.Choice(*node, "method", {"auto", "bpf", "events"}));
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
  if (Suits(bundle.scopes, scope)) return absl::OkStatus();
  const std::vector names = pmu::Mapped(bundle.scopes, ScopeName);
  return pmu::Invalid("bundle ", Quoted(bundle.name), " is not for the scope ", ScopeName(scope),
                      "; put it on a target of the scope ", pmu::JoinWords(names, "or"));
}

TargetConfig ReadTarget(YamlReader& reader, const Node& key, const Node& node,
                        const BundleLibrary& library) {
  std::vector<std::string> keys = SelectorKeys();
  keys.insert(keys.end(), {"exclude_cpus", "by", "bundles", "give_up", "packets", "max_instances",
                           "max_series", "max_overhead", "sample_interval", "labels", "method"});
  reader.ExpectKeys(node, keys);
  if (node.kind != Node::Kind::kMap && !reader.status().ok()) return {};
  reader.NextPart();
  if (key.text.empty() || key.text.size() > 128 || pmu::ValidUtf8(key.text) != key.text)
    reader.Fail(key, "a target's name must be 1 to 128 bytes of UTF-8; rename it");
  reader.NextPart();
  const TargetKind* const kind = ReadTargetKind(reader, key, node);
  TargetConfig target{.name = key.text, .kind = kind != nullptr ? kind : &kinds::kCpus};
  if (kind != nullptr) ReadSelector(reader, node, target);
  reader.NextPart();
  ReadBundles(reader, node, library, kind, target);
  if (kind != nullptr && reader.NextPart())
    ReadGiveUp(reader, node.Find("give_up"), library, target);
  if (kind != nullptr && reader.NextPart()) ReadTargetLabels(reader, node, target);
  if (const Node* packets = node.Find("packets");
      packets != nullptr && kind != nullptr && reader.NextPart())
    target.packets = ReadPackets(reader, packets, *kind);
  if (kind != nullptr && reader.NextPart())
    ReadSampleInterval(reader, node.Find("sample_interval"), target);
  if (kind != nullptr && reader.NextPart())
    ReadMaxOverhead(reader, node.Find("max_overhead"), target);
  if (kind != nullptr && reader.NextPart()) ReadMethod(reader, node.Find("method"), target);
  const auto limit = [&](const char* name, std::size_t otherwise) {
    reader.NextPart();
    return reader.Integer(node.Find(name), 1, 10'000'000, static_cast<std::int64_t>(otherwise));
  };
  target.max_instances = limit("max_instances", target.max_instances);
  target.max_series = limit("max_series", target.max_series);
  return target;
}

}  // namespace exporter
