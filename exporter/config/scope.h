#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace exporter {

// The kind of a target.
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

// Whether a group of this scope follows a thread from CPU to CPU.
inline bool FollowsThreads(Scope scope) {
  return scope == Scope::kThread || scope == Scope::kRegion;
}

// Whether the groups of this scope are opened on logical CPUs.
inline bool CountsOnCpus(Scope scope) { return !FollowsThreads(scope) && scope != Scope::kUncore; }

// Whether a bundle or counter with these `scopes` may count in this one. What suits a thread suits
// a process.
inline bool Suits(const std::vector<Scope>& scopes, Scope scope) {
  return scopes.empty() || std::ranges::any_of(scopes, [&](Scope one) {
           return one == scope || (one == Scope::kThread && scope == Scope::kProcess);
         });
}

}  // namespace exporter
