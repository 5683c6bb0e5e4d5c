#include <set>

#include "exporter/config/target_config.h"
#include "re2/re2.h"

namespace exporter {
namespace {

std::vector<pmu::Pattern> ReadPatterns(YamlReader& reader, const Node* node,
                                       absl::string_view what) {
  constexpr std::size_t kMostPatterns = 256;
  std::vector<pmu::Pattern> patterns;
  for (const Node* item : reader.Items(node)) {
    if (patterns.size() == kMostPatterns)
      reader.Fail(*item, "more than ", kMostPatterns, " ", what, "; use a pattern like eth.*");
    if (!reader.status().ok()) break;
    patterns.push_back(reader.Regex(item));
  }
  return patterns;
}

void ReadQueues(YamlReader& reader, const Node* node, PacketConfig& config) {
  if (node != nullptr && config.worker_key == WorkerKey::kNone) {
    reader.Fail(*node,
                "queues applies only to a target with threads or cpus; remove it to get one total "
                "for the target");
  }
  static const RE2 kQueue(R"((\d{1,5}) *: *(\d{1,4}))");
  std::set<std::pair<int, int>> seen;
  for (const auto& [worker, queues] : reader.Entries(node)) {
    if (config.worker_key == WorkerKey::kCpu && !RE2::FullMatch(worker->text, "0|[1-9][0-9]*")) {
      reader.Fail(*worker,
                  "on a target with cpus, queues takes CPU numbers; write it like 2: [\"0:0\"]");
    }
    if (worker->text.size() > 15)
      reader.Fail(
          *worker,
          "the kernel cuts a thread's name at 15 bytes; write only the first 15 bytes here");
    if (reader.Items(queues.get()).empty())
      reader.Fail(*worker, "no queue is listed; write it like [\"0:1\"]");
    for (const Node* item : reader.Items(queues.get())) {
      PacketConfig::Queue queue;
      if (!RE2::FullMatch(item->text, kQueue, &queue.port, &queue.queue)) {
        reader.Fail(*item, "expected a port and a queue; write them in quotes, like \"0:1\"");
      } else if (!seen.emplace(queue.port, queue.queue).second) {
        reader.Fail(*item, "queue ", item->text,
                    " is listed twice; list it only under the worker that polls it");
      }
      config.queues[worker->text].push_back(queue);
    }
  }
}

// A source is written as its name alone, or as a map from its name to its keys.
struct WrittenSource {
  const Node& name;
  const Node& keys;
};

WrittenSource SplitSource(YamlReader& reader, const Node& node) {
  static const Node kNoKeys;
  if (node.entries.empty()) return {node, kNoKeys};
  if (node.entries.size() > 1)
    reader.Fail(*node.entries[1].key,
                "a target can have only one packet source; remove the others");
  return {*node.entries[0].key, *node.entries[0].value};
}

constexpr const char* kVppSocket = "/run/vpp/stats.sock";

}  // namespace

PacketConfig ReadNodes(YamlReader& reader, const Node& node) {
  const auto [name, keys] = SplitSource(reader, node);
  reader.Choice(name, "source of nodes", {"vpp"});
  reader.ExpectKeys(keys, {"socket"});
  return {.kind = PacketConfig::Kind::kVpp,
          .worker_key = WorkerKey::kNode,
          .socket = reader.SocketPath(keys.Find("socket"), kVppSocket)};
}

PacketConfig ReadPackets(YamlReader& reader, const Node* node, const TargetKind& kind) {
  using Kind = PacketConfig::Kind;
  if (kind.has_calls)
    reader.Fail(*node, "regions and nodes count their own packets; remove packets");
  const auto [name, keys] = SplitSource(reader, *node);
  PacketConfig config{
      .kind = static_cast<Kind>(
          1 + reader.Choice(name, "packet source", {"kernel", "dpdk", "vpp", "ovs", "interfaces"})),
      .worker_key = kind.worker_key};
  if (config.kind == Kind::kKernel) {
    reader.ExpectKeys(keys, {});
    if (config.worker_key != WorkerKey::kCpu)
      reader.Fail(
          *node,
          "the kernel counts packets for each CPU; use this source only on a target with cpus");
  } else if (config.kind == Kind::kDpdk) {
    reader.ExpectKeys(keys, {"socket", "queues", "ports"});
    config.socket = reader.SocketPath(keys.Find("socket"), "");
    config.ports = ReadPatterns(reader, keys.Find("ports"), "ports");
    ReadQueues(reader, keys.Find("queues"), config);
  } else if (config.kind == Kind::kVpp) {
    reader.ExpectKeys(keys, {"socket", "interfaces"});
    config.socket = reader.SocketPath(keys.Find("socket"), kVppSocket);
    config.interfaces = ReadPatterns(reader, keys.Find("interfaces"), "interfaces");
  } else if (config.kind == Kind::kOvs) {
    reader.ExpectKeys(keys, {"socket"});
    config.socket =
        reader.SocketPath(keys.Find("socket"), "/var/run/openvswitch/ovs-vswitchd.*.ctl");
  } else {
    config.interfaces = ReadPatterns(reader, &keys, "interfaces");
    if (config.interfaces.empty())
      reader.Fail(name, "no interface is listed; write it like {interfaces: [eth0]}");
  }
  return config;
}

}  // namespace exporter
