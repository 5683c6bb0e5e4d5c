#include "exporter/discover/processes.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/base/user_paths.h"

namespace exporter {

std::vector<TaskEntry> ListTasks(const std::string& directory) {
  std::vector<TaskEntry> tasks;
  pmu::VisitDirectory(directory, [&](const dirent& entry) {
    if (int id = 0; absl::SimpleAtoi(entry.d_name, &id)) tasks.push_back({id, entry.d_ino});
  });
  return tasks;
}

std::optional<ThreadState> ReadThread(const pmu::Roots& roots, int pid, int tid) {
  constexpr std::size_t kMinorFaultsField = 7;  // Counting from the field after the name.
  constexpr std::size_t kStartTimeField = 19;
  const std::string stat = pmu::ReadValue(
      absl::StrCat(roots.proc, "/", pid, tid == pid ? "" : absl::StrCat("/task/", tid), "/stat"));
  // The name stands in brackets, and may hold brackets and spaces itself.
  const std::size_t open = stat.find('(');
  const std::size_t close = stat.rfind(") ");
  if (close == std::string::npos || open >= close) return std::nullopt;
  const std::vector<absl::string_view> fields = absl::StrSplit(
      absl::string_view(stat).substr(close + 2), absl::MaxSplits(' ', kStartTimeField + 1));
  ThreadState state{.name = stat.substr(open + 1, close - open - 1)};
  if (fields.size() <= kStartTimeField || fields[0] == "Z" || fields[0] == "X" ||
      !absl::SimpleAtoi(fields[kMinorFaultsField], &state.minor_faults) ||
      !absl::SimpleAtoi(fields[kStartTimeField], &state.start_time)) {
    return std::nullopt;
  }
  return state;
}

int LastCpuOf(const pmu::Roots& roots, int tid) {
  constexpr std::size_t kProcessorField = 36;  // Counting from the field after the name.
  const std::string stat =
      pmu::ReadValue(absl::StrCat(roots.proc, "/", tid, "/task/", tid, "/stat"));
  const std::vector<absl::string_view> fields =
      absl::StrSplit(absl::string_view(stat).substr(stat.rfind(')') + 1), ' ', absl::SkipEmpty());
  int cpu = -1;
  return fields.size() > kProcessorField && absl::SimpleAtoi(fields[kProcessorField], &cpu) ? cpu
                                                                                            : -1;
}

std::optional<ProcessMatch> MatchProcess(const pmu::Roots& roots, const ThreadSelector& selector,
                                         int pid) {
  const std::string directory = absl::StrCat(roots.proc, "/", pid);
  const absl::StatusOr<std::string> comm = pmu::ReadFile(directory + "/comm");
  if (!comm.ok()) return std::nullopt;
  ProcessMatch match{std::string(absl::StripSuffix(*comm, "\n"))};
  if (!selector.process.Matches(match.name, &match.captures)) return std::nullopt;
  if (!selector.cmdline.is_set()) return match;
  std::string cmdline = pmu::ReadFile(directory + "/cmdline", 8 << 20).value_or("");
  cmdline.erase(cmdline.find_last_not_of('\0') + 1);
  std::replace(cmdline.begin(), cmdline.end(), '\0', ' ');
  if (!selector.cmdline.Matches(cmdline, &match.captures)) return std::nullopt;
  return match;
}

void AddCapturedLabels(const ThreadSelector& selector, const pmu::Pattern::Captures& captures,
                       Labels::Pairs& labels) {
  for (const std::string& name : selector.labels) {
    if (const auto captured = captures.find(name); captured != captures.end())
      labels.emplace_back(name, captured->second.substr(0, kLongestLabelValue));
  }
}

absl::StatusOr<int> OnlyProcess(const ThreadSelector& selector) {
  if (selector.pidfile.empty()) return selector.pid;
  const absl::StatusOr<std::string> text =
      pmu::ReadUserFile(selector.pidfile, 4096, pmu::kDiscoveryTimeout);
  int pid = 0;
  // Some servers write more lines after the id.
  if (text.ok() && absl::SimpleAtoi(text->substr(0, text->find('\n')), &pid) && pid > 0 &&
      (selector.pid == 0 || selector.pid == pid)) {
    return pid;
  }
  return pmu::Problem(
      pmu::BundleStatus::kNoMatch,
      absl::StrCat("no process id in ", pmu::Quoted(selector.pidfile), text.ok() ? "" : ": ",
                   text.status().message(), ". Start the program, or check pidfile"));
}

absl::Status CheckPidNamespace(const pmu::Roots& roots) {
  const std::string status = pmu::ReadValue(roots.proc + "/self/status");
  // NSpid lists our id in each PID namespace, from that of this procfs down to our own.
  std::string ids = pmu::FieldOf(status, "NSpid");
  if (ids.empty()) ids = pmu::FieldOf(status, "Pid");
  if (ids == absl::StrCat(::getpid())) return absl::OkStatus();
  return pmu::Problem(pmu::BundleStatus::kPermission,
                      absl::StrCat(roots.proc,
                                   " shows another PID namespace than the exporter's, so its "
                                   "ids would open the wrong threads. Run in that namespace: "
                                   "hostPID: true in Kubernetes, --pid=host in Docker"));
}

void NonMatchCache::BeginScan() {
  constexpr std::size_t kChecksPerScan = 256;
  std::erase_if(known_, [this](const auto& entry) { return entry.second.last_scan != scan_; });
  ++scan_;
  std::size_t cost = 0;
  for (const auto& [id, known] : known_) cost += known.cost;
  turns_ = cost / kChecksPerScan + 1;
}

bool NonMatchCache::IsDue(const TaskEntry& task) {
  constexpr std::uint64_t kYoungScans = 5;
  const auto entry = known_.find(task.id);
  if (entry == known_.end() || entry->second.inode != task.inode) return true;
  entry->second.last_scan = scan_;
  const bool is_young =
      entry->second.first_scan > 1 && scan_ - entry->second.first_scan <= kYoungScans;
  // Ids often rise in even steps, so they are hashed to spread them over the turns.
  const std::uint64_t spread = static_cast<std::uint64_t>(task.id) * 0x9e3779b97f4a7c15 >> 40;
  return is_young || (scan_ + spread) % turns_ == 0;
}

void NonMatchCache::Add(const TaskEntry& task, std::size_t cost) {
  Known& known = known_[task.id];
  if (known.inode != task.inode) known = {task.inode, scan_, scan_};
  known.cost = cost;
}

}  // namespace exporter
