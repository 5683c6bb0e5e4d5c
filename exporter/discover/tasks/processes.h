#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "exporter/base/reasons.h"
#include "exporter/config/target_config.h"
#include "exporter/discover/labels.h"
#include "pmu/base/files.h"

namespace exporter {

// A numbered entry of /proc, or of a process's `task` folder.
struct TaskEntry {
  int id = 0;
  std::uint64_t inode = 0;  // It changes when the id is reused.

  bool operator==(const TaskEntry&) const = default;
};

// With `first`, only for a `task` folder: the entries from that index on.
std::vector<TaskEntry> ListTasks(const std::string& directory, std::size_t first = 0);

// The threads of a process. None if they are still those of an earlier listing.
std::optional<std::vector<TaskEntry>> ListThreadsIfChanged(const pmu::Roots& roots, int pid,
                                                           const std::vector<TaskEntry>& earlier);

// A process's own folder, unless its main thread has exited. The kernel then shows the command
// line, the root and the network only in the folders of the other threads.
std::string FolderOfLiveThread(const std::string& process_folder);

struct ThreadState {
  std::string name;
  std::uint64_t start_time = 0;
  // For a main thread, the whole process's count, which every exec raises. The thread's own count
  // could stay the same, because a thread that execs takes the main one's place.
  std::uint64_t minor_faults = 0;

  bool operator==(const ThreadState&) const = default;
};

// None if the thread has ended.
std::optional<ThreadState> ReadThread(const pmu::Roots& roots, int pid, int tid);

struct ProcessState {
  int parent = 0;
  std::uint64_t start_time = 0;
  bool is_exiting = false;  // Its last thread has begun to exit, and may still be freeing memory.
  pmu::Nanos used{};        // Its own CPU time.
  pmu::Nanos reaped{};      // That of the children that it has waited for.
};

// None if the process has ended.
std::optional<ProcessState> ReadProcess(const pmu::Roots& roots, int pid);

// Every process that is not exiting, with its id, each after its parent.
std::vector<std::pair<int, ProcessState>> ListProcessesTopDown(const pmu::Roots& roots);

// Whether it has more seccomp filters than its parent.
bool HasOwnSeccompFilter(const pmu::Roots& roots, int pid);

// The CPU that a thread runs on, or last ran on. -1 if it has ended.
int LastCpuOf(const pmu::Roots& roots, int tid);

struct ProcessMatch {
  std::string name;
  uid_t user = 0;
  std::optional<std::string> cmdline;  // Only if the selector asks for it.
  pmu::Pattern::Captures captures;

  bool operator==(const ProcessMatch&) const = default;
};

// Turns the arguments as the kernel keeps them into what `cmdline` is matched against.
std::string AsOneLine(std::string arguments);

// None unless the process passes the selector's `process` and `cmdline`. Fails if the
// process does not answer.
absl::StatusOr<std::optional<ProcessMatch>> MatchProcess(const pmu::Roots& roots,
                                                         const ThreadSelector& selector, int pid);
// The same for what was once read of a process.
std::optional<ProcessMatch> MatchAgain(ProcessMatch seen, const ThreadSelector& selector);

// Adds a label for each of the selector's named groups that has matched some text.
void AddCapturedLabels(const ThreadSelector& selector, const pmu::Pattern::Captures& captures,
                       Labels::Pairs& labels);

// The one process that the selector's `pid` and `pidfile` allow, or 0 for any.
absl::StatusOr<int> OnlyProcess(const ThreadSelector& selector);

// The Reason of a target that selects no thread or process, whichever `what` says.
Reason NoTaskMatches(const char* what, const ThreadSelector& selector);

// Fails unless the selector matches a process now.
Reason CheckSomeProcessMatches(const pmu::Roots& roots, const ThreadSelector& selector);

// Fails unless ids under `roots` are the ones that perf_event_open takes.
Reason CheckPidNamespace(const pmu::Roots& roots);

}  // namespace exporter
