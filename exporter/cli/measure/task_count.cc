#include "exporter/cli/measure/task_count.h"

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/measure/progress.h"
#include "exporter/discover/tasks/processes.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

constexpr const char* kProbeSocket = "/probe.sock";

// The name of the target that has just this bundle. No process's name starts with a slash.
std::string TargetFor(const Bundle& bundle) { return "/" + bundle.name; }

std::uint64_t StartTimeOf(const pmu::Roots& roots, pid_t pid) {
  return ReadProcess(roots, pid).value_or(ProcessState()).start_time;
}

absl::Status CheckSomethingCounts(const std::vector<BundleReport>& bundles) {
  std::string reasons;
  for (const BundleReport& one : bundles) {
    if (pmu::Counts(one.status)) return absl::OkStatus();
    absl::StrAppend(&reasons, reasons.empty() ? "" : "\n", one.bundle->name, ": ",
                    pmu::StatusName(one.status), ": ", pmu::Printable(one.message));
  }
  return reasons.empty() ? absl::OkStatus() : pmu::Unavailable(reasons);
}

void AddFlawToAll(const Reason& flaw, TargetReport& whole) {
  for (BundleReport& bundle : whole.bundles) {
    if (!flaw.ok() && pmu::Counts(bundle.status)) bundle.AddFlaw(flaw);
  }
}

void ReportUncounted(const pmu::ExecWatch::Findings& execs, TargetReport& whole) {
  const std::set<std::string> names(execs.uncounted.begin(), execs.uncounted.end());
  if (names.empty() && execs.is_complete) return;
  const std::string message =
      execs.is_complete
          ? absl::StrCat(pmu::Quoted(*names.begin()), names.size() > 1 ? " and others are" : " is",
                         " missing from the counts, along with all child processes. The kernel "
                         "stops counting when a process execs a program that gains privilege (such "
                         "as a set-uid one) or is not readable. Run stat as that program's user "
                         "and group, or count its cgroup with the daemon")
          : "not all of the command's execs could be followed, so a program that gains privilege "
            "may be missing from the counts. Run fewer copies of stat and perf at the same time";
  AddFlawToAll({Cause::kExec, message}, whole);
}

// A command without the probe has no regions, which is not worth a word.
void DropUnusedRegions(TargetReport& regions) {
  if (regions.gaps.value > 0) return;
  std::erase_if(regions.bundles, [](const BundleReport& one) {
    return !pmu::Counts(one.status) && one.health.problems.gravest().cause() != Cause::kOldProbe;
  });
}

// Moves the bundles of the targets from `first` on to `whole`, if they are among the wanted.
void Gather(std::vector<TargetReport>& targets, std::size_t first, const Selection& wanted,
            TargetReport& whole) {
  for (TargetReport& target : std::span(targets).subspan(first)) {
    if (wanted.contains(target.name)) whole.bundles.push_back(std::move(target.bundles[0]));
  }
  targets.resize(first);
}

}  // namespace

absl::StatusOr<BundleList> ChooseBundles(BundleLibrary& library, std::vector<std::string> names) {
  if (names.empty()) names = {"cpu-time", "inst-and-clock", "scheduler", "page-faults"};
  BundleList bundles;
  std::set<std::string> seen;
  for (const std::string& name : names) {
    PMU_ASSIGN_OR_RETURN(const auto bundle, FindBundleOrFile(library, name));
    if (!Suits(bundle->scopes, Scope::kRegion))
      PMU_RETURN_IF_ERROR(CheckScope(*bundle, Scope::kThread));
    if (seen.insert(bundle->name).second) bundles.push_back(bundle);
  }
  return bundles;
}

TaskCount::TaskCount(const CountRequest& request, Subject subject)
    : request_(request),
      subject_(std::move(subject)),
      start_time_(StartTimeOf(request.roots, subject_.pid)),
      collector_(pmu::RealKernel(), pmu::RealWorkbench(), request.roots,
                 pmu::RaiseDescriptorLimit()) {
  for (const auto& bundle : request.watched) watched_.insert(TargetFor(*bundle));
}

Config TaskCount::MakeConfig() const {
  const bool is_command = subject_.folder != nullptr;
  TargetConfig whole{.name = subject_.name,
                     .kind = is_command ? &kinds::kCommand : &kinds::kRunning,
                     .threads = {.pid = subject_.pid},
                     .command_name = subject_.name};
  Config config = request_.config;
  config.targets = {whole, {.name = "its regions", .kind = &kinds::kCommandRegions}};
  for (const auto& bundle : request_.bundles) {
    if (Suits(bundle->scopes, Scope::kThread)) config.targets[0].bundles.push_back(bundle);
    if (Suits(bundle->scopes, Scope::kRegion) && is_command && request_.has_regions)
      config.targets[1].bundles.push_back(bundle);
  }
  for (const BundleList* list : {&request_.watched, &request_.held}) {
    for (const auto& bundle : *list) {
      TargetConfig& own = config.targets.emplace_back(whole);
      own.name = TargetFor(*bundle);
      own.bundles = {bundle};
      own.is_held = list == &request_.held;
    }
  }
  config.min_interval = {};
  config.linger = pmu::Nanos::max();  // The table has all of the command's threads.
  return config;
}

absl::StatusOr<std::unique_ptr<TaskCount>> TaskCount::Open(const CountRequest& request,
                                                           const Subject& subject) {
  auto count = std::make_unique<TaskCount>(request, subject);
  Collector& collector = count->collector_;
  PMU_RETURN_IF_ERROR(collector.Configure(std::make_shared<const Config>(count->MakeConfig())));
  const Snapshot opened = collector.Describe();
  PMU_RETURN_IF_ERROR(CheckSomethingCounts(opened.targets[0].bundles));
  if (!opened.targets[1].bundles.empty()) {
    count->probes_ = ProbeServer::Listen(subject.folder->alias() + kProbeSocket, request.roots,
                                         collector, ProbeServer::Pace::kFull)
                         .value_or(nullptr);
  }
  count->counts_regions_ = std::ranges::any_of(opened.targets[1].bundles, [](const auto& one) {
    return one.status == pmu::BundleStatus::kNoMatch;
  });
  count->execs_.emplace(subject.pid, opened.host->topology.online);
  return count;
}

absl::StatusOr<std::unique_ptr<TaskCount>> TaskCount::Attach(const CountRequest& request, pid_t pid,
                                                             const std::set<pid_t>& all) {
  PMU_RETURN_IF_ERROR(CheckPidNamespace(request.roots));
  if (!ReadProcess(request.roots, pid)) return pmu::NotFound("no process has the id ", pid);
  const std::string folder = absl::StrCat(request.roots.proc, "/", pid);
  const std::string process = pmu::FieldOf(pmu::ReadValue(folder + "/status"), "Tgid");
  if (!process.empty() && process != absl::StrCat(pid))
    return pmu::Invalid(pid, " is a thread; give the id of its process, which is ", process);
  PMU_ASSIGN_OR_RETURN(auto count, Open(request, {pid, pmu::ReadValue(folder + "/comm")}));
  count->earlier_children_.emplace(request.roots, pid, all);
  return count;
}

TargetReport TaskCount::Watch() {
  std::vector<TargetReport> targets =
      collector_.Read(TimeRange::kSinceReset, {}, watched_)->targets;
  TargetReport whole{.name = subject_.name, .kind = &kinds::kCommand};
  Gather(targets, 0, watched_, whole);
  return whole;
}

void TaskCount::Start(const BundleList& bundles) {
  for (const auto& bundle : request_.held) {
    const bool is_wanted = pmu::Contains(bundles, bundle);
    if (is_wanted) watched_.insert(TargetFor(*bundle));
    if (watched_.contains(TargetFor(*bundle))) collector_.SetHeld(TargetFor(*bundle), !is_wanted);
  }
}

bool TaskCount::IsRunning() const {
  return start_time_ != 0 && StartTimeOf(request_.roots, subject_.pid) == start_time_;
}

Snapshot TaskCount::Finish() {
  if (probes_ != nullptr) probes_->Drain();
  Snapshot snapshot = *collector_.Read(TimeRange::kSinceReset);
  Gather(snapshot.targets, 2, watched_, snapshot.targets[0]);
  pmu::ExecWatch::Findings execs = execs_ ? execs_->Finish() : pmu::ExecWatch::Findings();
  execs.is_complete |= subject_.folder == nullptr;  // The main thread of another may have left.
  ReportUncounted(execs, snapshot.targets[0]);
  if (earlier_children_) AddFlawToAll(earlier_children_->Finish(), snapshot.targets[0]);
  DropUnusedRegions(snapshot.targets[1]);
  return snapshot;
}

CommandRuns::CommandRuns(const std::vector<std::string>& command, int runs)
    : name_(std::filesystem::path(command[0]).filename()),
      start_of_input_(::lseek(STDIN_FILENO, 0, SEEK_CUR)) {
  for (int run = 0; run < runs && fork_error_ == 0; ++run) {
    if (held_.emplace_back(command, folder_.path() + kProbeSocket).pid() < 0) fork_error_ = errno;
  }
}

absl::StatusOr<std::unique_ptr<TaskCount>> CommandRuns::Open(const CountRequest& request) {
  if (fork_error_ != 0)
    return absl::InternalError("cannot start a process: " + pmu::ErrorText(fork_error_));
  return TaskCount::Open(request, {held_[next_].pid(), name_, &folder_});
}

int CommandRuns::Run(const TaskCount* count) {
  Progress::ShowRun(static_cast<int>(next_) + 1, static_cast<int>(held_.size()));
  if (next_ > 0 && start_of_input_ >= 0) ::lseek(STDIN_FILENO, start_of_input_, SEEK_SET);
  return held_[next_++].Run(count != nullptr && count->counts_regions());
}

bool CommandRuns::HasNext() const { return next_ < held_.size() && was_interrupted == 0; }

}  // namespace exporter
