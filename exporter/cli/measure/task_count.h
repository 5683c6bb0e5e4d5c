#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "exporter/cli/measure/held_command.h"
#include "exporter/cli/measure/unlisted_folder.h"
#include "exporter/collect/collector.h"
#include "exporter/daemon/daemon.h"
#include "exporter/scheduler/earlier_children.h"
#include "exporter/serve/probe_server.h"
#include "pmu/perf/exec_watch.h"

// Counting without a daemon, for `stat`, `record` and `explain`.
namespace exporter {

struct CountRequest {
  Config config;
  pmu::Roots roots;
  BundleList bundles;
  // These can be read while the others count on. The second list counts only on request.
  BundleList watched;
  BundleList held;
  bool has_regions = false;  // Those of a command that has the probe.
};

// The bundles of `stat` and `record`: those that are named, or else the default ones. Fails for one
// that suits neither a thread nor a region.
absl::StatusOr<BundleList> ChooseBundles(BundleLibrary& library, std::vector<std::string> names);

// The counters of one process, with the threads and children that it starts from now on.
class TaskCount {
 public:
  struct Subject {
    pid_t pid = 0;
    std::string name;
    const UnlistedFolder* folder =
        nullptr;  // For the probe's socket. Null if it is already running.
  };

  // Fails if no bundle can count.
  static absl::StatusOr<std::unique_ptr<TaskCount>> Open(const CountRequest& request,
                                                         const Subject& subject);
  // `all` are the processes that are counted at the same time.
  static absl::StatusOr<std::unique_ptr<TaskCount>> Attach(const CountRequest& request, pid_t pid,
                                                           const std::set<pid_t>& all = {});

  TaskCount(const CountRequest& request, Subject subject);

  // The figures so far of the watched bundles, and of the held ones that have been started.
  TargetReport Watch();
  // Has just these of the held bundles count.
  void Start(const BundleList& bundles);

  bool IsRunning() const;
  bool counts_regions() const { return counts_regions_; }
  const std::string& name() const { return subject_.name; }

  // To be called once. The first target is the whole process, and the second any regions.
  Snapshot Finish();

 private:
  Config MakeConfig() const;

  const CountRequest& request_;
  const Subject subject_;
  const std::uint64_t start_time_;
  Collector collector_;
  Selection watched_;
  std::unique_ptr<ProbeServer> probes_;
  std::optional<pmu::ExecWatch> execs_;
  std::optional<EarlierChildren> earlier_children_;
  bool counts_regions_ = false;
};

// A command that is to run several times. Like a HeldCommand, it must be made before all else.
class CommandRuns {
 public:
  static constexpr int kMost = 500;

  CommandRuns(const std::vector<std::string>& command, int runs);

  // Opens the counters of the next run.
  absl::StatusOr<std::unique_ptr<TaskCount>> Open(const CountRequest& request);
  // Runs it, and returns its exit status. The count, if any, can be finished afterwards.
  int Run(const TaskCount* count);
  bool HasRun() const { return held_[next_ - 1].HasRun(); }  // Whether it could be executed.
  bool HasNext() const;

 private:
  const std::string name_;
  const UnlistedFolder
      folder_;                  // Without it the command is still counted, but its regions are not.
  const off_t start_of_input_;  // Negative unless standard input is a file.
  std::deque<HeldCommand> held_;
  int fork_error_ = 0;
  std::size_t next_ = 0;
};

}  // namespace exporter
