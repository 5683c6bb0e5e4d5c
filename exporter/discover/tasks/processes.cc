#include "exporter/discover/tasks/processes.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pmu/base/text.h"
#include "pmu/base/user_paths.h"

namespace exporter {
namespace {

// A task's `stat` file. Fields are numbered from the one after the name, which is the state.
class TaskStat {
 public:
  enum Field {
    kParent = 1,
    kFlags = 6,
    kMinorFaults = 7,
    kUserTicks = 11,
    kSystemTicks = 12,
    kReapedUserTicks = 13,
    kReapedSystemTicks = 14,
    kThreads = 17,
    kStartTime = 19,
    kProcessor = 36
  };

  explicit TaskStat(const std::string& folder) : text_(pmu::ReadValue(folder + "/stat")) {
    // The name stands in brackets, and may hold brackets and spaces itself.
    const std::size_t open = text_.find('(');
    const std::size_t close = text_.rfind(") ");
    if (close == std::string::npos || open >= close) return;
    name_ = absl::string_view(text_).substr(open + 1, close - open - 1);
    fields_ = absl::StrSplit(absl::string_view(text_).substr(close + 2),
                             absl::MaxSplits(' ', kProcessor + 1));
  }
  TaskStat(const TaskStat&) = delete;
  TaskStat& operator=(const TaskStat&) = delete;

  template <typename Number>
  bool Get(std::size_t field, Number& value) const {
    return field < fields_.size() && absl::SimpleAtoi(fields_[field], &value);
  }
  bool HasEnded() const { return fields_.empty() || fields_[0] == "Z" || fields_[0] == "X"; }
  // This stays true once the task has ended.
  bool HasBegunToExit() const {
    constexpr std::uint64_t kExiting = 4;  // The kernel's PF_EXITING.
    std::uint64_t flags = 0;
    return Get(kFlags, flags) && (flags & kExiting) != 0;
  }
  absl::string_view name() const { return name_; }

 private:
  const std::string text_;
  absl::string_view name_;
  std::vector<absl::string_view> fields_;
};

absl::StatusOr<std::string> ReadArguments(const std::string& process_folder) {
  constexpr std::size_t kLongest = 8 << 20;
  absl::StatusOr<std::string> text = pmu::ReadFile(process_folder + "/cmdline", kLongest);
  if (!text.ok() || !text->empty()) return text;
  return pmu::ReadFile(FolderOfLiveThread(process_folder) + "/cmdline", kLongest);
}

}  // namespace

std::vector<TaskEntry> ListTasks(const std::string& directory, std::size_t first) {
  constexpr long kDotEntries = 2;
  std::vector<TaskEntry> tasks;
  pmu::VisitDirectory(
      directory,
      [&](const dirent& entry) {
        if (int id = 0; absl::SimpleAtoi(entry.d_name, &id)) tasks.push_back({id, entry.d_ino});
      },
      first == 0 ? 0 : kDotEntries + static_cast<long>(first));
  return tasks;
}

// The kernel lists threads in the order of their creation. So if the last one is still the last,
// and at the same index, none has come or gone. Checking that is far quicker than a listing.
std::optional<std::vector<TaskEntry>> ListThreadsIfChanged(const pmu::Roots& roots, int pid,
                                                           const std::vector<TaskEntry>& earlier) {
  constexpr std::size_t kWorthChecking = 8;
  const std::string directory = absl::StrCat(roots.proc, "/", pid, "/task");
  if (earlier.size() >= kWorthChecking &&
      ListTasks(directory, earlier.size() - 1) == std::vector{earlier.back()})
    return std::nullopt;
  std::vector<TaskEntry> threads = ListTasks(directory);
  return threads == earlier ? std::nullopt : std::optional(std::move(threads));
}

std::string FolderOfLiveThread(const std::string& process_folder) {
  if (!TaskStat(process_folder).HasBegunToExit()) return process_folder;
  for (const TaskEntry& thread : ListTasks(process_folder + "/task")) {
    std::string folder = absl::StrCat(process_folder, "/task/", thread.id);
    const TaskStat stat(folder);
    if (!stat.HasEnded() && !stat.HasBegunToExit()) return folder;
  }
  return process_folder;
}

std::optional<ThreadState> ReadThread(const pmu::Roots& roots, int pid, int tid) {
  const TaskStat stat(
      absl::StrCat(roots.proc, "/", pid, tid == pid ? "" : absl::StrCat("/task/", tid)));
  ThreadState state{.name = std::string(stat.name())};
  if (stat.HasEnded() || !stat.Get(TaskStat::kMinorFaults, state.minor_faults) ||
      !stat.Get(TaskStat::kStartTime, state.start_time))
    return std::nullopt;
  return state;
}

std::optional<ProcessState> ReadProcess(const pmu::Roots& roots, int pid) {
  const TaskStat stat(absl::StrCat(roots.proc, "/", pid));
  ProcessState state;
  int threads = 0;
  if (!stat.Get(TaskStat::kParent, state.parent) || !stat.Get(TaskStat::kThreads, threads) ||
      !stat.Get(TaskStat::kStartTime, state.start_time))
    return std::nullopt;
  const auto time_in = [&](TaskStat::Field field) {
    std::int64_t ticks = 0;
    stat.Get(field, ticks);
    return pmu::Nanos(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK) * ticks;
  };
  state.used = time_in(TaskStat::kUserTicks) + time_in(TaskStat::kSystemTicks);
  state.reaped = time_in(TaskStat::kReapedUserTicks) + time_in(TaskStat::kReapedSystemTicks);
  // The state and the flags are the main thread's, which the others may outlive.
  if (threads > 1) return state;
  state.is_exiting = stat.HasBegunToExit();
  return stat.HasEnded() ? std::nullopt : std::optional(state);
}

std::vector<std::pair<int, ProcessState>> ListProcessesTopDown(const pmu::Roots& roots) {
  std::map<int, ProcessState> all;
  for (const TaskEntry& task : ListTasks(roots.proc)) {
    const std::optional<ProcessState> state = ReadProcess(roots, task.id);
    if (state && !state->is_exiting) all[task.id] = *state;
  }
  std::vector<std::pair<int, ProcessState>> ordered;
  std::map<int, std::vector<int>> children;
  for (const auto& [pid, state] : all) {
    if (all.contains(state.parent)) {
      children[state.parent].push_back(pid);
    } else {
      ordered.emplace_back(pid, state);
    }
  }
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    for (const int child : children[ordered[i].first]) ordered.emplace_back(child, all[child]);
  }
  return ordered;
}

// Before Linux 5.9 the kernel tells only whether there is any filter.
bool HasOwnSeccompFilter(const pmu::Roots& roots, int pid) {
  const auto filters_of = [&](int process) {
    const std::string status = pmu::ReadValue(absl::StrCat(roots.proc, "/", process, "/status"));
    int filters = 0;
    return absl::SimpleAtoi(pmu::FieldOf(status, "Seccomp_filters"), &filters) ||
                   absl::SimpleAtoi(pmu::FieldOf(status, "Seccomp"), &filters)
               ? filters
               : 0;
  };
  const std::optional<ProcessState> state = ReadProcess(roots, pid);
  return state && filters_of(pid) > filters_of(state->parent);
}

int LastCpuOf(const pmu::Roots& roots, int tid) {
  int cpu = -1;
  return TaskStat(absl::StrCat(roots.proc, "/", tid, "/task/", tid)).Get(TaskStat::kProcessor, cpu)
             ? cpu
             : -1;
}

std::string AsOneLine(std::string arguments) {
  arguments.erase(arguments.find_last_not_of('\0') + 1);
  std::ranges::replace(arguments, '\0', ' ');
  return arguments;
}

absl::StatusOr<std::optional<ProcessMatch>> MatchProcess(const pmu::Roots& roots,
                                                         const ThreadSelector& selector, int pid) {
  const std::string directory = absl::StrCat(roots.proc, "/", pid);
  const absl::StatusOr<std::string> comm = pmu::ReadFile(directory + "/comm");
  if (!comm.ok()) return std::nullopt;
  ProcessMatch match{std::string(absl::StripSuffix(*comm, "\n"))};
  if (!selector.process.Matches(match.name)) return std::nullopt;
  if (selector.cmdline.is_set()) {
    // The kernel reads this from the process's memory, whose lock or pages it can withhold.
    const absl::StatusOr<std::string> text =
        pmu::CallWithTimeout(directory + "/cmdline", std::chrono::milliseconds(300),
                             [directory] { return ReadArguments(directory); });
    if (pmu::IsUnanswered(text.status())) {
      return Reason(Cause::kProcessHangs, "reading the command line of the process ", pid, " (",
                    pmu::Quoted(match.name),
                    ") hangs, so it is unknown whether the target selects it. End "
                    "that process, or add process to the selector");
    }
    match.cmdline = AsOneLine(text.value_or(""));
  }
  std::optional<ProcessMatch> result = MatchAgain(std::move(match), selector);
  if (struct stat status{}; result && ::stat(directory.c_str(), &status) == 0)
    result->user = status.st_uid;
  return result;
}

std::optional<ProcessMatch> MatchAgain(ProcessMatch seen, const ThreadSelector& selector) {
  seen.captures.clear();
  const bool matches = selector.process.Matches(seen.name, &seen.captures) &&
                       (seen.cmdline ? selector.cmdline.Matches(*seen.cmdline, &seen.captures)
                                     : !selector.cmdline.is_set());
  return matches ? std::optional(std::move(seen)) : std::nullopt;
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
  return Reason(Cause::kNoPidfile, "no process id in ", pmu::Quoted(selector.pidfile),
                text.ok() ? "" : ": ", text.status().message(),
                ". Start the program, or check pidfile");
}

Reason NoTaskMatches(const char* what, const ThreadSelector& selector) {
  return {Cause::kNothingSelected,
          "no ",
          what,
          " matches ",
          selector.Describe(),
          " yet. A pattern must match the whole name, which the kernel "
          "cuts at 15 bytes; see: ps -eLo pid,comm"};
}

Reason CheckSomeProcessMatches(const pmu::Roots& roots, const ThreadSelector& selector) {
  const absl::StatusOr<int> only = OnlyProcess(selector);
  if (!only.ok()) return Reason::Of(only.status());
  for (const TaskEntry& process : ListTasks(roots.proc)) {
    if ((*only == 0 || *only == process.id) &&
        MatchProcess(roots, selector, process.id).value_or(std::nullopt))
      return {};
  }
  return NoTaskMatches("process", selector);
}

Reason CheckPidNamespace(const pmu::Roots& roots) {
  const std::string status = pmu::ReadValue(roots.proc + "/self/status");
  // NSpid lists our id in each PID namespace, from that of this procfs down to our own.
  std::string ids = pmu::FieldOf(status, "NSpid");
  if (ids.empty()) ids = pmu::FieldOf(status, "Pid");
  if (ids == absl::StrCat(::getpid())) return {};
  return {Cause::kPidNamespace, roots.proc,
          " shows another PID namespace than the exporter's, so its process ids would "
          "refer to the wrong threads. Run the exporter in that namespace: hostPID: true "
          "in Kubernetes, --pid=host in Docker"};
}

}  // namespace exporter
