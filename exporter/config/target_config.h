#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "exporter/config/bundle.h"
#include "exporter/config/bundle_library.h"
#include "exporter/config/packet_config.h"
#include "exporter/config/target_kind.h"
#include "exporter/config/yaml_reader.h"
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
  const TargetKind* kind = &kinds::kCpus;
  CpuSelector cpus;
  CpuSelector exclude_cpus;
  ThreadSelector threads;
  std::string command_name;                 // For the label of a target of `stat`.
  std::vector<std::string> globs;           // They select cgroups or uncore units.
  std::vector<std::string> excluded_globs;  // Those that began with "!", without it.
  std::vector<std::pair<std::string, std::string>> labels;  // Fixed ones, for all of its series.
  Method method = Method::kAuto;
  bool by_tid = false;
  std::vector<std::shared_ptr<const Bundle>> bundles;
  std::set<std::string> give_up;  // The bundles that count only if none has to take turns then.
  PacketConfig packets;
  std::size_t max_instances = 20'000;
  std::size_t max_series = 500'000;
  double max_overhead = 0;  // The share of a thread's time that its probe may take. Zero means any.
  // Its groups are opened, and count only on request. A group that follows a command's children
  // must be open before they start.
  bool is_held = false;
};

TargetConfig ReadTarget(YamlReader& reader, const Node& key, const Node& node,
                        const BundleLibrary& library);

// Read a target's `packets` and its `nodes`, in packet_keys.cc.
PacketConfig ReadPackets(YamlReader& reader, const Node* node, const TargetKind& kind);
PacketConfig ReadNodes(YamlReader& reader, const Node& node);

// Fails if the bundle's `scopes` do not include `scope`.
absl::Status CheckScope(const Bundle& bundle, Scope scope);

// The labels that a target adds to its series: fixed ones, and the named groups of its patterns.

bool AddsLabel(const TargetConfig& target, const std::string& name);

// To be called once the target's selector and bundles have been read.
void ReadTargetLabels(YamlReader& reader, const Node& node, TargetConfig& target);

// Fails if one of the bundle's metrics has a label that the target adds too.
absl::Status CheckLabels(const Bundle& bundle, const TargetConfig& target);

}  // namespace exporter
