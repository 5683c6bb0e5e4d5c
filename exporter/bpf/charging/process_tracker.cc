#include <atomic>

#include "absl/strings/str_cat.h"
#include "exporter/bpf/charging/tracker.h"
#include "exporter/discover/tasks/task_cache.h"

namespace exporter {
namespace {

using Members = ChargeProgram::Members;

absl::Status TooManyProcesses() {
  return pmu::Problem(
      pmu::BundleStatus::kFdLimit,
      absl::StrCat("a BPF map was full. A target follows at most ", ChargeProgram::kMaxMembers,
                   " processes, and at most 1,024 more instances than its max_instances. Select "
                   "fewer processes"));
}

// Gives a row to each matching process that is not the descendant of one, and makes it and the
// descendants that it already has members of that row. The program does the same for each later
// child. A process is a member of one row only, so it is counted once even if it matches too.
class ProcessTracker final : public Tracker {
 public:
  ProcessTracker(std::unique_ptr<ChargeProgram> program, ThreadSelector selector)
      : Tracker(std::move(program)), selector_(std::move(selector)) {}

  // A descendant whose parent has ended can no longer be told from /proc, so the members are
  // copied.
  void TakeOver(const ProcessTracker& earlier) PMU_REQUIRES(change_mutex) {
    last_row_ = earlier.last_row_;
    for (const auto& [row, selected] : earlier.selected_) {
      if (!program().AddRow(row)) continue;
      selected_[row] = selected;
      labelled_.push_back({row, selected.labels});
    }
    for (const auto& [pid, row] : earlier.program().ReadMembers()) {
      if (selected_.contains(row)) program().AddMember(pid, row);
    }
    must_adopt_ = true;
  }

  bool Scan(const DiscoveryRound& round) override PMU_REQUIRES(change_mutex) {
    const pmu::Roots& roots = round.host.roots();
    Members members = ReadMembers();
    CheckSelected(roots, members);
    const absl::StatusOr<int> only = OnlyProcess(selector_);
    scanned_ = {.problem = only.status()};
    Matches matches = only.ok() ? FindMatches(roots, *only, members) : Matches();
    // A child that was born between a listing and its parent's adoption is found by the next pass.
    constexpr int kMostPasses = 3;
    if (must_adopt_.exchange(false) || !matches.empty()) {
      for (int pass = 0; pass < kMostPasses && Adopt(roots, matches, round.now);) ++pass;
    }
    if (scanned_.problem.ok() && selected_.empty())
      scanned_.problem = NoTaskMatches("process", selector_);
    return !labelled_.empty();
  }

  void Commit(pmu::Nanos now) override PMU_REQUIRES(change_mutex, scrape_mutex) {
    for (Labelled& one : std::exchange(labelled_, {}))
      instances().Add(one.row, std::move(one.labels), one.since.value_or(now));
    for (const RowKey row : std::exchange(ended_, {})) instances().EndRow(row);
    left_out_ = scanned_;
  }

  void Follow(Gaps& gaps, pmu::Nanos now) override PMU_REQUIRES(scrape_mutex) {
    const std::uint64_t overflows = program().ReadCpus().Sum(&ChargeCpu::overflows);
    if (std::exchange(overflows_, overflows) != overflows) gaps.Add({1, TooManyProcesses()}, now);
    const std::uint64_t skipped_forks = program().SkippedForks();
    if (skipped_forks <= skipped_forks_) return;
    skipped_forks_ = skipped_forks;
    must_adopt_ = true;
    gaps.Add({1, pmu::Problem(pmu::BundleStatus::kNoMatch,
                              "the kernel did not tell the BPF program of a new process. If that "
                              "is a selected one's child, it counts from the next round of "
                              "discovery")},
             now);
  }

  BundleHealth LeftOut() const override PMU_REQUIRES(scrape_mutex) { return left_out_; }

 private:
  using Matches = std::map<int, ProcessMatch>;

  // The outermost process of a row.
  struct Selected {
    int pid = 0;
    std::uint64_t start_time = 0;
    std::shared_ptr<const Labels> labels;
  };

  struct Labelled {
    RowKey row = 0;
    std::shared_ptr<const Labels> labels;
    std::optional<pmu::Nanos> since;  // None for a row that was there before.
  };

  Members ReadMembers() const PMU_REQUIRES(change_mutex) {
    Members members;
    for (const auto& [pid, row] : program().ReadMembers()) {
      if (selected_.contains(row)) members.emplace(pid, row);
    }
    return members;
  }

  std::shared_ptr<const Labels> LabelsOf(const ProcessMatch& match) const {
    Labels::Pairs labels = {{"process", match.name}};
    AddCapturedLabels(selector_, match.captures, labels);
    return MakeLabels(std::move(labels));
  }

  // Follows the names of the selected processes, and ends the rows whose members have all ended.
  void CheckSelected(const pmu::Roots& roots, const Members& members) PMU_REQUIRES(change_mutex) {
    checked_.BeginScan();
    std::set<RowKey> orphaned;
    for (auto& [row, selected] : selected_) {
      const auto member = members.find(selected.pid);
      const bool is_member = member != members.end() && member->second == row;
      if (is_member && !checked_.IsDue({selected.pid, row})) continue;
      const std::optional<ProcessState> state = ReadProcess(roots, selected.pid);
      if (!state || state->start_time != selected.start_time) {
        orphaned.insert(row);
        continue;
      }
      checked_.Add({selected.pid, row});
      if (state->is_exiting) continue;
      const std::optional<ProcessMatch> match = MatchProcess(roots, selector_, selected.pid);
      std::shared_ptr<const Labels> labels = match ? LabelsOf(*match) : selected.labels;
      if (labels->text != selected.labels->text)
        labelled_.push_back({row, selected.labels = std::move(labels)});
    }
    // Reading the map takes a while, so one reading can miss a member that forks and exits
    // meanwhile.
    for (int reading = 0; reading < 3 && !orphaned.empty(); ++reading)
      DropThoseAlive(roots, orphaned);
    for (const RowKey row : orphaned) {
      selected_.erase(row);
      ended_.push_back(row);
    }
  }

  // The program removes a member that exits, but not one that had exited just before it was added.
  void DropThoseAlive(const pmu::Roots& roots, std::set<RowKey>& rows) {
    for (const auto& [pid, row] : program().ReadMembers()) {
      if (!rows.contains(row)) continue;
      if (ReadProcess(roots, pid)) {
        rows.erase(row);
      } else {
        program().RemoveMember(pid);
      }
    }
  }

  Matches FindMatches(const pmu::Roots& roots, int only, const Members& members)
      PMU_REQUIRES(change_mutex) {
    others_.BeginScan();
    Matches matches;
    for (const TaskEntry& process :
         only != 0 ? std::vector{TaskEntry{only}} : ListTasks(roots.proc)) {
      if (members.contains(process.id) || !others_.IsDue(process)) continue;
      std::optional<ProcessMatch> match = MatchProcess(roots, selector_, process.id);
      if (match && ReadProcess(roots, process.id)) {
        others_.Remove(process);
        matches.emplace(process.id, *std::move(match));
      } else {
        others_.Add(process);
      }
    }
    return matches;
  }

  // Goes down the tree of all processes, parents first. Returns whether it has added any member.
  bool Adopt(const pmu::Roots& roots, Matches& matches, pmu::Nanos now) PMU_REQUIRES(change_mutex) {
    const std::vector<std::pair<int, ProcessState>> processes = ListProcessesTopDown(roots);
    Members members = ReadMembers();
    bool has_added = false;
    for (const auto& [pid, state] : processes) {
      if (members.contains(pid)) continue;
      const auto parent = members.find(state.parent);
      const auto match = matches.extract(pid);
      if (parent == members.end() && match.empty()) continue;
      const RowKey row = parent != members.end() ? parent->second : ++last_row_;
      if (!program().AddRow(row) || !program().AddMember(pid, row)) {
        if (!selected_.contains(row)) program().RemoveRow(row);
        scanned_ = {.missing = scanned_.missing + 1, .problem = TooManyProcesses()};
        continue;
      }
      if (!selected_.contains(row)) {
        selected_[row] = {pid, state.start_time, LabelsOf(match.mapped())};
        labelled_.push_back({row, selected_[row].labels, now});
      }
      members[pid] = row;
      has_added = true;
    }
    return has_added;
  }

  const ThreadSelector selector_;

  std::map<RowKey, Selected> selected_ ABSL_GUARDED_BY(change_mutex);
  RowKey last_row_ ABSL_GUARDED_BY(change_mutex) = 0;
  std::atomic<bool> must_adopt_ = false;
  TaskCache checked_ ABSL_GUARDED_BY(change_mutex){CheckTurns::kForMatches};
  TaskCache others_ ABSL_GUARDED_BY(change_mutex);
  // These three are what Commit has to hand over.
  std::vector<Labelled> labelled_ ABSL_GUARDED_BY(change_mutex);
  std::vector<RowKey> ended_ ABSL_GUARDED_BY(change_mutex);
  BundleHealth scanned_ ABSL_GUARDED_BY(change_mutex);

  BundleHealth left_out_ ABSL_GUARDED_BY(scrape_mutex);
  std::uint64_t overflows_ ABSL_GUARDED_BY(scrape_mutex) = 0;
  std::uint64_t skipped_forks_ ABSL_GUARDED_BY(scrape_mutex) = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Tracker>> TrackProcesses(const DiscoveryRound& round,
                                                        RowFormat format, const Tracker* earlier) {
  PMU_RETURN_IF_ERROR(CheckPidNamespace(round.host.roots()));
  const TargetConfig& config = round.target.spec->config;
  auto program = ChargeProgram::Load(
      kChargeProcesses, std::move(format),
      std::min(config.max_instances + 1024, ChargeProgram::kMaxMembers), round.host.roots());
  PMU_RETURN_IF_ERROR(program.status());
  auto tracker = std::make_unique<ProcessTracker>(*std::move(program), config.threads);
  if (earlier != nullptr) tracker->TakeOver(static_cast<const ProcessTracker&>(*earlier));
  return tracker;
}

}  // namespace exporter
