#include "pmu/perf/privileges.h"

#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "re2/re2.h"

namespace pmu {
namespace {

Privileges::Capability ReadCapability(const std::string& status, int capability) {
  const auto has = [&](absl::string_view set, int bit) {
    std::uint64_t bits = 0;
    return absl::SimpleHexAtoi(FieldOf(status, set), &bits) && (bits >> bit & 1) != 0;
  };
  // Every process has a full bounding set unless a container or unit chose what to leave in it,
  // and none of those leaves CAP_SYS_MODULE.
  const bool chosen = has("CapBnd", capability) && !has("CapBnd", CAP_SYS_MODULE);
  return {.effective = has("CapEff", capability),
          .offered = chosen || has("CapPrm", capability) || has("CapInh", capability)};
}

std::string ExplainMissingCapability(const Privileges& privileges, const Site& site) {
  if (privileges.paranoid >= 3) {
    const std::string level = absl::StrCat("kernel.perf_event_paranoid is ", privileges.paranoid);
    if (privileges.perfmon.effective) {
      return absl::StrCat("CAP_PERFMON is effective, but ", level,
                          ". At that level, Debian's and Ubuntu's kernels accept only "
                          "CAP_SYS_ADMIN. Run: sysctl kernel.perf_event_paranoid=2");
    }
    return absl::StrCat(
        level,
        ", which refuses every process without CAP_SYS_ADMIN. Run: setcap cap_sys_admin=ep on this "
        "program, or start its container with --cap-add SYS_ADMIN. Alternatively, set that sysctl "
        "to 2 and grant cap_perfmon instead");
  }
  const char* need = site.cpu >= 0 ? "counting CPUs and cgroups" : "counting in the kernel";
  if (site.cpu < 0 && site.pid > 0) need = "counting another user's or a privileged process";
  return absl::StrCat(
      need, " needs CAP_PERFMON at kernel.perf_event_paranoid=", privileges.paranoid,
      privileges.perfmon.offered ? ", and that capability is in the bounding set but not effective"
                                 : "",
      ". Run: setcap cap_perfmon=ep on this program, or set AmbientCapabilities=CAP_PERFMON in its "
      "systemd unit, or start its container with --cap-add PERFMON");
}

}  // namespace

bool Privileges::Suffice() const {
  if (paranoid <= 0) return true;
  return !in_user_namespace && (sys_admin.effective || (perfmon.effective && paranoid < 3));
}

Privileges ReadPrivileges(const Roots& roots) {
  const std::string status = ReadValue(roots.proc + "/self/status");
  const std::string users = ReadValue(roots.proc + "/self/uid_map");
  std::pair<int, int> version;
  const bool has_version = RE2::PartialMatch(ReadValue(roots.proc + "/sys/kernel/osrelease"),
                                             R"(^(\d+)\.(\d+))", &version.first, &version.second);
  return {.paranoid = ReadNumber(roots.proc + "/sys/kernel/perf_event_paranoid", 2),
          .perfmon = ReadCapability(status, CAP_PERFMON),
          .bpf = ReadCapability(status, CAP_BPF),
          .sys_admin = ReadCapability(status, CAP_SYS_ADMIN),
          .sys_ptrace = ReadCapability(status, CAP_SYS_PTRACE),
          .is_before_linux_5_9 = has_version && version < std::pair(5, 9),
          .seccomp = FieldOf(status, "Seccomp") == "2",
          .in_user_namespace = !users.empty() && !absl::EndsWith(users, " 4294967295")};
}

void RaiseCapabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (::syscall(SYS_capget, &header, sets.data()) != 0) return;
  for (const int capability : {CAP_PERFMON, CAP_BPF, CAP_SYS_ADMIN, CAP_SYS_PTRACE,
                               CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH}) {
    __user_cap_data_struct& set = sets.at(CAP_TO_INDEX(capability));
    set.effective |= set.permitted & CAP_TO_MASK(capability);
  }
  ::syscall(SYS_capset, &header, sets.data());
}

std::string ExplainDenial(const Privileges& privileges, const Site& site) {
  if (privileges.in_user_namespace) {
    return "this process is in a user namespace, whose capabilities do not count for perf. Run it "
           "in the host's user namespace, with CAP_PERFMON";
  }
  if (site.cpu < 0 && site.pid > 0 && privileges.is_before_linux_5_9 &&
      !privileges.sys_ptrace.effective) {
    return "before Linux 5.9, counting another user's or a privileged process needs CAP_SYS_PTRACE "
           "too. Add it to AmbientCapabilities and CapabilityBoundingSet in the systemd unit, or "
           "start the container with --cap-add SYS_PTRACE";
  }
  const bool others_thread = site.cpu < 0 && site.pid > 0 && !privileges.perfmon.effective &&
                             !privileges.sys_admin.effective;
  if (!privileges.Suffice() || others_thread) return ExplainMissingCapability(privileges, site);
  if (privileges.seccomp) {
    return absl::StrCat(
        "a seccomp filter refuses perf_event_open. ",
        privileges.sys_admin.effective
            ? "In a container, use a seccomp profile that allows that call"
            : "The default profiles of Podman, and of CRI-O before 1.36, allow that call only with "
              "CAP_SYS_ADMIN: use --cap-add SYS_ADMIN, or a profile that allows that call",
        ". In a systemd unit, add SystemCallFilter=perf_event_open");
  }
  return "the kernel refuses perf_event_open although the process has the capabilities that it "
         "needs. Look for a denial by SELinux, AppArmor or lockdown in the kernel's log";
}

std::string ExplainBpfDenial(const Privileges& privileges) {
  if (privileges.in_user_namespace) {
    return "this process is in a user namespace, whose capabilities do not count for BPF. Run it "
           "in the host's user namespace, with CAP_BPF and CAP_PERFMON";
  }
  if (!privileges.sys_admin.effective &&
      !(privileges.bpf.effective && privileges.perfmon.effective)) {
    return "BPF needs CAP_BPF and CAP_PERFMON, or CAP_SYS_ADMIN. Run: setcap "
           "cap_bpf,cap_perfmon=ep on this program, or set AmbientCapabilities=CAP_BPF CAP_PERFMON "
           "in its "
           "systemd unit, or start its container with --cap-add BPF --cap-add PERFMON";
  }
  if (privileges.seccomp) {
    return "a seccomp filter refuses bpf. In a container, use a seccomp profile that allows that "
           "call. In a systemd unit, add SystemCallFilter=bpf, as the drop-in bpf.conf does";
  }
  return "the kernel refuses BPF although the process has the capabilities that it needs. Before "
         "Linux 5.11, raise ulimit -l. Otherwise look for a denial by SELinux, AppArmor or "
         "lockdown in the kernel's log";
}

Reason ExplainFailure(int error, const Event& event, const Site& site, const Roots& roots) {
  rlimit limit{};
  switch (error) {
    case EACCES:
    case EPERM:
      return {Cause::kPrivilege,
              event.is_core_wide ? event.name + " counts for the whole core, and " : "",
              ExplainDenial(ReadPrivileges(roots), event.is_core_wide ? Site{.cpu = 0} : site)};
    case EMFILE:
    case ENFILE:
      ::getrlimit(RLIMIT_NOFILE, &limit);
      return {Cause::kDescriptors,
              "each event on each instance takes a file descriptor, and the limit of ",
              limit.rlim_cur,
              " is used up. Raise the limit (LimitNOFILE, ulimit -n), or select fewer "
              "instances or bundles"};
    case EBUSY:
      return {Cause::kCountersTaken,
              "another program holds the PMU exclusively. Counting resumes when that program ends"};
    case ESRCH:
    case ENODEV:
      return site.cpu < 0 ? Reason(Cause::kEnded, "a thread has ended")
                          : Reason(Cause::kCpuOffline, "a CPU is offline");
    case ENOSYS:
      return {Cause::kNoPmu,
              "this kernel or sandbox has no perf_event_open. Run the exporter on a kernel "
              "or in a sandbox that supports that system call"};
    default:
      break;
  }
  if (site.is_cgroup && (error == ENOENT || error == EBADF)) {
    return {Cause::kEnded,
            "a cgroup was removed, or lacks the perf_event controller. Without systemd, "
            "cgroup2 enables that controller for child cgroups only after the root's "
            "cgroup.subtree_control has been written"};
  }
  if (error == EINVAL && event.is_core_wide) {
    return {Cause::kEventNotOffered, event.name,
            " counts for the whole core, and this PMU cannot count that way, as is usual "
            "in a virtual machine. Leave the bundle out, or turn SMT off"};
  }
  // x86 answers EINVAL for a generic cache event that makes no sense on the model.
  if (error == ENOENT || error == EOPNOTSUPP || (error == EINVAL && event.IsGeneric())) {
    return {Cause::kEventNotOffered,
            "the source ",
            event.source,
            " cannot count ",
            event.name,
            " on this machine. Choose another event, or mark the counter optional"};
  }
  return {Cause::kUnknownEvent,
          absl::StrFormat("the kernel refuses %s (type %u, config %#x, config1 %#x): %s. Check the "
                          "event's terms, and that the event suits the target's scope",
                          event.name, event.type, event.code[0], event.code[1], ErrorText(error))};
}

}  // namespace pmu
