#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

namespace exporter {

// The word in a metric's name, and in a bundle's `scopes`, that says what its instances are.
enum class Scope { kCpu, kThread, kCgroup, kUncore, kRegion, kProcess };

inline const std::vector<std::string>& ScopeNames() {
  static const std::vector<std::string> kNames = {"cpu",    "thread", "cgroup",
                                                  "uncore", "region", "process"};
  return kNames;
}

inline const std::string& ScopeName(Scope scope) {
  return ScopeNames()[static_cast<std::size_t>(scope)];
}

// The labels that the exporter gives the series of this scope.
inline const std::vector<std::string>& LabelsOfScope(Scope scope) {
  static const std::vector<std::vector<std::string>> kLabels = {
      {"cpu"},
      {"process", "thread", "tid"},
      {"cgroup", "pod_uid", "container_id", "namespace", "pod", "container", "unit", "vm"},
      {"socket", "unit", "cpu", "pci_bus", "nics", "interfaces", "peer"},
      {"process", "thread", "tid", "code_region"},
      {"process"}};
  return kLabels[static_cast<std::size_t>(scope)];
}

// Whether these `scopes` allow this one. What suits a thread suits a process.
inline bool Suits(const std::vector<Scope>& scopes, Scope scope) {
  return scopes.empty() || std::ranges::any_of(scopes, [&](Scope one) {
           return one == scope || (one == Scope::kThread && scope == Scope::kProcess);
         });
}

// All in which one kind of target differs from another. Other code asks for these traits.
struct TargetKind {
  enum class Selector { kCpus, kThreads, kProcesses, kCgroups, kUnits, kNodes, kCommand, kRunning };
  enum class Site { kCpu, kThread, kUnit, kNone };
  enum class Lead { kGroups, kGroupsOrBpf, kBpf, kProbe, kDataplane };
  enum class WorkerKey { kNone, kCpu, kThread, kNode };

  const char* key;  // In a configuration file. Empty for the targets of `stat`.
  Scope scope;
  Selector selector;
  Site site;             // What its groups are opened on.
  Lead lead;             // The source that finds its instances.
  WorkerKey worker_key;  // By what a dataplane knows an instance. With none, it gives only a total.
  // An instance is a CPU or a unit. It lies in one domain, and is the same one when it comes back.
  bool is_hardware = false;
  bool has_calls = false;  // Its lead source counts packets and calls.
  // It is counted for one run of a command, which may be beside a daemon.
  bool is_command = false;

  bool FollowsThreads() const { return site == Site::kThread; }
  bool CountsOnCpus() const { return site == Site::kCpu; }
  bool CountsOnUnits() const { return site == Site::kUnit; }
  // Its instances can be at work before they are found.
  bool HasLateInstances() const { return !is_hardware && !has_calls && !is_command; }
  bool UsesProbe() const { return lead == Lead::kProbe; }
};

namespace kinds {

using Selector = TargetKind::Selector;
using Site = TargetKind::Site;
using Lead = TargetKind::Lead;
using Key = TargetKind::WorkerKey;

inline constexpr TargetKind kCpus{"cpus",        Scope::kCpu, Selector::kCpus,     Site::kCpu,
                                  Lead::kGroups, Key::kCpu,   /*is_hardware=*/true};
inline constexpr TargetKind kThreads{"threads",     Scope::kThread, Selector::kThreads,
                                     Site::kThread, Lead::kGroups,  Key::kThread};
inline constexpr TargetKind kCgroups{"cgroups",  Scope::kCgroup,     Selector::kCgroups,
                                     Site::kCpu, Lead::kGroupsOrBpf, Key::kNone};
inline constexpr TargetKind kUncore{"uncore",      Scope::kUncore, Selector::kUnits,    Site::kUnit,
                                    Lead::kGroups, Key::kNone,     /*is_hardware=*/true};
inline constexpr TargetKind kRegions{"regions",     Scope::kRegion,    Selector::kThreads,
                                     Site::kThread, Lead::kProbe,      Key::kNone,
                                     false,         /*has_calls=*/true};
inline constexpr TargetKind kProcesses{"processes", Scope::kProcess, Selector::kProcesses,
                                       Site::kCpu,  Lead::kBpf,      Key::kNone};
inline constexpr TargetKind kNodes{"nodes",     Scope::kRegion,    Selector::kNodes,
                                   Site::kNone, Lead::kDataplane,  Key::kNode,
                                   false,       /*has_calls=*/true};
inline constexpr TargetKind kCommand{
    "",    Scope::kThread, Selector::kCommand, Site::kThread, Lead::kGroups, Key::kNone,
    false, false,          /*is_command=*/true};
// The same for a process that is already running.
inline constexpr TargetKind kRunning{
    "",    Scope::kThread, Selector::kRunning, Site::kThread, Lead::kGroups, Key::kNone,
    false, false,          /*is_command=*/true};
inline constexpr TargetKind kCommandRegions{
    "",    Scope::kRegion, Selector::kThreads, Site::kThread, Lead::kProbe, Key::kNone,
    false, true,           /*is_command=*/true};

// Those that a file can name. The first ones are in the order of Scope.
inline constexpr std::array kOfFiles = {&kCpus,    &kThreads,   &kCgroups, &kUncore,
                                        &kRegions, &kProcesses, &kNodes};

}  // namespace kinds

// The kind of target on which a bundle of this scope is tried by itself.
inline const TargetKind* UsualKindOf(Scope scope) {
  return kinds::kOfFiles.at(static_cast<std::size_t>(scope));
}

}  // namespace exporter
