#include <atomic>

#include "exporter/bpf/charging/tracker.h"
#include "exporter/discover/tasks/task_cache.h"

namespace exporter {
namespace {

using Members = ChargeProgram::Members;

Reason TooManyProcesses() {
  return {Cause::kBpfLimit, "a BPF map was full. A target follows at most ",
          ChargeProgram::kMaxMembers,
          " processes, and at most 1,024 more instances than its max_instances. Select "
          "fewer processes"};
}

Reason OrphansProblem() {
  return {Cause::kLostChild,
          "a reload has added cmdline to the selector, and a selected process had ended before "
          "that. Its descendants are no longer counted; restart them"};
}

// Gives a row to each matching process that is not the descendant of one, and makes it and the
// descendants that it already has members of that row. The program does the same for each later
// child. A process is a member of one row only, so it is counted once even if it matches too.
class ProcessTracker final : public Tracker {
 public:
  ProcessTracker(std::unique_ptr<ChargeProgram> program, ThreadSelector selector)
      : Tracker(std::move(program)), selector_(std::move(selector)) {}

  // A descendant whose parent has ended can no longer be told from /proc, so the members are
  // copied. Under a new selector, a row is judged by its outermost process as that was last seen.
  void TakeOver(const ProcessTracker& earlier, const pmu::Roots& roots) {
    const int only = OnlyProcess(selector_).value_or(-1);
    last_row_ = earlier.last_row_;
    for (const auto& [row, old] : earlier.selected_) {
      Selected selected = old;
      if (earlier.selector_ != selector_) {
        const std::optional<ProcessState> state = ReadProcess(roots, old.pid);
        const bool is_alive = state && state->start_time == old.start_time;
        const bool can_tell = is_alive || old.match.cmdline || !selector_.cmdline.is_set();
        if (!can_tell) scan_.lost.Add(OrphansProblem());
        const auto match = is_alive ? MatchProcess(roots, selector_, old.pid).value_or(std::nullopt)
                                    : MatchAgain(old.match, selector_);
        if (!match || (only != 0 && only != old.pid)) continue;
        selected.match = *match;
      }
      if (!program().AddRow(row)) continue;
      selected_[row] = selected;
      scan_.labelled.push_back({row, LabelsOf(selected.match), selected.match.user});
    }
    for (const auto& [pid, row] : earlier.program().ReadMembers()) {
      if (selected_.contains(row)) program().AddMember(pid, row);
    }
    must_adopt_ = true;
  }

  Findings Scan(const Round& round) override {
    const pmu::Roots& roots = round.host.roots();
    Members members = ReadMembers();
    CheckSelected(roots, members);
    const absl::StatusOr<int> only = OnlyProcess(selector_);
    scan_.left_out.Add(Reason::Of(only.status()), 0);
    Matches matches = only.ok() ? FindMatches(roots, *only, members) : Matches();
    // A child that was born between a listing and its parent's adoption is found by the next pass.
    constexpr int kMostPasses = 3;
    if (must_adopt_.exchange(false) || !matches.empty()) {
      for (int pass = 0; pass < kMostPasses && Adopt(roots, matches, round.now);) ++pass;
    }
    if (selected_.empty()) scan_.left_out.Add(NoTaskMatches("process", selector_), 0);
    const bool has_found = !scan_.labelled.empty();
    return {has_found, [this, scan = std::exchange(scan_, {})](Sink& sink) {
              for (const Labelled& one : scan.labelled)
                instances().Add(one.row, one.labels, one.user, one.since.value_or(sink.at.now));
              for (const RowKey row : scan.ended) instances().EndRow(row);
              left_out_ = scan.left_out;
              sink.AddGaps(scan.lost);
            }};
  }

  void Follow(Sink& sink) override {
    const std::uint64_t overflows = program().ReadCpus().Sum(&ChargeCpu::overflows);
    if (overflows != overflows_) sink.AddGaps({TooManyProcesses(), 1});
    overflows_ = overflows;
    const std::uint64_t skipped_forks = program().SkippedForks();
    if (skipped_forks <= skipped_forks_) return;
    skipped_forks_ = skipped_forks;
    must_adopt_ = true;
    sink.AddGaps({{Cause::kLostChild,
                   "the kernel did not tell the BPF program of a new process. If that is a "
                   "selected one's child, it counts from the next round of discovery"},
                  1});
  }

  Reasons LeftOut() const override { return left_out_; }

 private:
  using Matches = std::map<int, ProcessMatch>;

  // The outermost process of a row.
  struct Selected {
    int pid = 0;
    std::uint64_t start_time = 0;
    ProcessMatch match;
  };

  struct Labelled {
    RowKey row = 0;
    std::shared_ptr<const Labels> labels;
    uid_t user = 0;
    std::optional<pmu::Nanos> since;  // None for a row that was there before.
  };

  struct Scanned {
    std::vector<Labelled> labelled;
    std::vector<RowKey> ended;
    Reasons left_out;
    Reasons lost;
  };

  Members ReadMembers() const {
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
  void CheckSelected(const pmu::Roots& roots, const Members& members) {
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
      const auto match = MatchProcess(roots, selector_, selected.pid).value_or(std::nullopt);
      if (!match) continue;
      if (const auto labels = LabelsOf(*match); labels->text != LabelsOf(selected.match)->text)
        scan_.labelled.push_back({row, labels, match->user});
      selected.match = *match;
    }
    // Reading the map takes a while, so one reading can miss a member that forks and exits
    // meanwhile.
    for (int reading = 0; reading < 3 && !orphaned.empty(); ++reading)
      DropThoseAlive(roots, orphaned);
    for (const RowKey row : orphaned) {
      selected_.erase(row);
      scan_.ended.push_back(row);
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

  Matches FindMatches(const pmu::Roots& roots, int only, const Members& members) {
    others_.BeginScan();
    Matches matches;
    for (const TaskEntry& process :
         only != 0 ? std::vector{TaskEntry{only}} : ListTasks(roots.proc)) {
      if (members.contains(process.id) || !others_.IsDue(process)) continue;
      const auto match = MatchProcess(roots, selector_, process.id);
      if (!match.ok()) {
        scan_.left_out.Add(Reason::Of(match.status()));
        others_.Remove(process);
      } else if (match->has_value() && ReadProcess(roots, process.id)) {
        others_.Remove(process);
        matches.emplace(process.id, match->value());
      } else {
        others_.Add(process);
      }
    }
    return matches;
  }

  // Goes down the tree of all processes, parents first. Returns whether it has added any member.
  bool Adopt(const pmu::Roots& roots, Matches& matches, pmu::Nanos now) {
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
        scan_.left_out.Add(TooManyProcesses());
        continue;
      }
      if (!selected_.contains(row)) {
        selected_[row] = {pid, state.start_time, match.mapped()};
        scan_.labelled.push_back({row, LabelsOf(match.mapped()), match.mapped().user, now});
      }
      members[pid] = row;
      has_added = true;
    }
    return has_added;
  }

  const ThreadSelector selector_;

  std::atomic<bool> must_adopt_ = false;

  // To scan with.
  std::map<RowKey, Selected> selected_;
  RowKey last_row_ = 0;
  TaskCache checked_{CheckTurns::kForMatches};
  TaskCache others_;
  Scanned scan_;  // What the scan that is under way has found.

  // To read with.
  Reasons left_out_;
  std::uint64_t overflows_ = 0;
  std::uint64_t skipped_forks_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Tracker>> TrackProcesses(const Round& round, RowFormat format,
                                                        const Tracker* earlier) {
  PMU_RETURN_IF_ERROR(CheckPidNamespace(round.host.roots()));
  const TargetConfig& config = round.target.spec->config;
  auto program = ChargeProgram::Load(
      kChargeProcesses, std::move(format),
      std::min(config.max_instances + 1024, ChargeProgram::kMaxMembers), round.host.roots());
  PMU_RETURN_IF_ERROR(program.status());
  auto tracker = std::make_unique<ProcessTracker>(*std::move(program), config.threads);
  if (earlier != nullptr)
    tracker->TakeOver(static_cast<const ProcessTracker&>(*earlier), round.host.roots());
  return tracker;
}

}  // namespace exporter
