#include "pmu/events/tracepoints.h"

#include <linux/perf_event.h>

#include <cerrno>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "pmu/base/reason.h"
#include "pmu/base/text.h"

namespace pmu {
namespace {

Reason Unreadable(const std::string& path) {
  return {Cause::kPrivilege, "this user cannot read ", path,
          ", which holds the tracepoints' IDs. In a container, add the capability DAC_READ_SEARCH. "
          "On a host, give one of the user's groups read access: "
          "mount -o remount,gid=GROUP,mode=750 /sys/kernel/tracing"};
}

absl::StatusOr<std::string> ReadId(const std::string& directory, const std::string& name) {
  return ReadFile(absl::StrCat(directory, "/", absl::StrReplaceAll(name, {{":", "/"}}), "/id"));
}

}  // namespace

absl::StatusOr<std::string> FindTracepointDirectory(const Roots& roots) {
  Reason problem =
      Reason(Cause::kNoTracefs,
             "tracepoints need tracefs, which is not mounted. Run: mount -t tracefs nodev "
             "/sys/kernel/tracing");
  for (const char* mount : {"/kernel/tracing", "/kernel/debug/tracing"}) {
    const std::string directory = absl::StrCat(roots.sys, mount, "/events");
    if (VisitDirectory(directory, [](const dirent&) {})) return directory;
    if (errno == EACCES && problem.status() == BundleStatus::kNoPmu)
      problem = Unreadable(directory);
  }
  return problem;
}

std::vector<std::string> ListTracepoints(const std::string& directory) {
  std::vector<std::string> names;
  for (const std::string& subsystem : ListDirectory(directory)) {
    for (const std::string& name : ListDirectory(absl::StrCat(directory, "/", subsystem))) {
      if (name != "enable" && name != "filter") names.push_back(absl::StrCat(subsystem, ":", name));
    }
  }
  return names;
}

absl::StatusOr<Event> ResolveTracepoint(const Machine& machine, const EventSpec& spec) {
  Event event{.name = absl::StrCat(spec.source, ":", spec.name),
              .source = "tracepoint",
              .type = PERF_TYPE_TRACEPOINT,
              .mode_support = ModeSupport::kKernelOnly};
  // This kernel's tracepoints say nothing of another CPU's. The code only tells them apart.
  const std::vector<std::string>& listed = machine.catalog->tracepoints;
  if (const auto found = std::ranges::find(listed, event.name);
      machine.is_from_catalog && found != listed.end()) {
    event.code[0] = found - listed.begin();
    return event;
  }
  PMU_ASSIGN_OR_RETURN(const std::string directory, FindTracepointDirectory(machine.roots));
  absl::StatusOr<std::string> id = ReadId(directory, event.name);
  std::vector<std::string> known;
  if (absl::IsNotFound(id.status())) known = ListTracepoints(directory);
  for (const std::string& name : known) {
    if (!absl::EqualsIgnoreCase(name, event.name)) continue;
    event.name = name;
    id = ReadId(directory, name);
  }
  if (absl::IsPermissionDenied(id.status())) return Unreadable(directory);
  if (id.ok() && absl::SimpleAtoi(*id, event.code.data())) return event;
  return Reason(Cause::kUnknownEvent, "this kernel has no tracepoint ", Quoted(event.name),
                DidYouMean(event.name, known, "; see " + directory));
}

}  // namespace pmu
