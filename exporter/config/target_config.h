#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "exporter/config/bundle.h"
#include "exporter/config/bundle_library.h"
#include "exporter/config/scope.h"
#include "exporter/config/yaml_reader.h"
#include "exporter/packets/packet_config.h"
#include "pmu/base/cpu_list.h"

namespace exporter {

inline constexpr std::size_t kLongestLabelValue = 1024;

struct CpuSelector {
  bool all = false;
  bool isolated = false;
  pmu::CpuList listed;
  std::vector<pmu::CpuRange> up_to_last;  // Those with N, whose CPUs need not all be there.
};

// A thread or process must pass every part that is set.
struct ThreadSelector {
  pmu::Pattern process;
  pmu::Pattern thread;
  pmu::Pattern cmdline;
  int pid = 0;
  std::string pidfile;
  std::vector<std::string> labels;  // The patterns' named groups that become labels.

  std::string Describe() const;
  bool operator==(const ThreadSelector&) const = default;
};

// How cgroups are counted. The first is BPF where that loads, and otherwise events.
enum class Method { kAuto, kBpf, kEvents };

struct TargetConfig {
  std::string name;
  Scope scope = Scope::kCpu;
  CpuSelector cpus;
  CpuSelector exclude_cpus;
  ThreadSelector threads;
  std::vector<std::string> globs;           // They select cgroups or uncore units.
  std::vector<std::string> excluded_globs;  // Those that began with "!", without it.
  std::vector<std::pair<std::string, std::string>> labels;  // Fixed ones, for all of its series.
  Method method = Method::kAuto;
  bool by_tid = false;
  bool is_command = false;  // For `stat`: the process `threads.pid` with all that it starts.
  std::vector<std::shared_ptr<const Bundle>> bundles;
  PacketConfig packets;
  std::size_t max_instances = 20'000;
  std::size_t max_series = 500'000;
  double max_overhead = 0;  // The share of a thread's time that its probe may take. Zero means any.

  // Both have the scope region. The first gets its counts from `packets`, and the second from the
  // probe.
  bool SelectsNodes() const { return packets.instances == PacketConfig::Instances::kNodes; }
  bool UsesProbe() const { return scope == Scope::kRegion && !SelectsNodes(); }
};

TargetConfig ReadTarget(YamlReader& reader, const Node& key, const Node& node,
                        const BundleLibrary& library);

// Read a target's `packets` and its `nodes`, in packet_keys.cc.
PacketConfig ReadPackets(YamlReader& reader, const Node* node, Scope scope);
PacketConfig ReadNodes(YamlReader& reader, const Node& node);

// Fails if the bundle's `scopes` do not include `scope`.
absl::Status CheckScope(const Bundle& bundle, Scope scope);

}  // namespace exporter
