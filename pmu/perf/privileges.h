#pragma once

#include <string>

#include "pmu/base/files.h"
#include "pmu/base/reason.h"
#include "pmu/perf/group.h"

namespace pmu {

// What decides whether this process may open counters.
struct Privileges {
  struct Capability {
    bool effective = false;
    bool offered = false;  // Permitted, inheritable or in a narrowed bounding set.
  };

  int paranoid = 2;  // kernel.perf_event_paranoid
  Capability perfmon;
  Capability bpf;
  Capability sys_admin;
  Capability sys_ptrace;
  bool is_before_linux_5_9 = false;  // Then CAP_PERFMON does not reach other users' threads.
  bool seccomp = false;
  bool in_user_namespace = false;

  // Whether the kernel's own checks let this process count anything.
  bool Suffice() const;
};

Privileges ReadPrivileges(const Roots& roots);

// Makes the capabilities above, and the two that open others' files and sockets, effective where
// they are only permitted, as the image's file capabilities leave them. To be called before any
// thread starts.
void RaiseCapabilities();

// Why opening at `site` was refused, and the step that allows it.
std::string ExplainDenial(const Privileges& privileges, const Site& site);

// The same for loading a BPF program.
std::string ExplainBpfDenial(const Privileges& privileges);

// Turns the kernel's refusal of `event` into a Reason.
Reason ExplainFailure(int error, const Event& event, const Site& site, const Roots& roots);

}  // namespace pmu
