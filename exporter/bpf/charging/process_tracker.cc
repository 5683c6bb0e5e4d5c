#include <atomic>

#include "exporter/bpf/charging/tracker.h"
#include "exporter/discover/tasks/task_cache.h"

namespace exporter {
namespace {

using Members = std::unordered_map<int, RowKey>;

constexpr std::size_t kMostProcesses = 32'768;
constexpr std::size_t kMostNewExecs = 4096;  // From one round of discovery to the next.

Reason TooManyProcesses() {
  return {Cause::kBpfLimit,
          "a BPF map was full. A target follows at most ",
          kMostProcesses,
          " processes, at most 1,024 more instances than its max_instances, and about ",
          kMostNewExecs,
          " execs that might match in one round of discovery. Select fewer processes, or add "
          "process to the selector"};
}

Reason OrphansProblem() {
  return {Cause::kLostChild,
          "a reload has added cmdline to the selector, and a selected process had ended before "
          "that. Its descendants are no longer counted; restart them"};
}

// Gives a row to each matching process that is not the descendant of one, and makes it and the
// descendants that it already has members of that row. The program does the same for each later
// child. It also gives a row to a process that execs, which the next scan keeps if it matches.
// A process is a member of one row only, so it is counted once even if it matches too.
class ProcessTracker final : public Tracker {
 public:
  ProcessTracker(std::shared_ptr<ChargeAccount> account, ThreadSelector selector)
      : Tracker(std::move(account)), selector_(std::move(selector)) {}

  // A descendant whose parent has ended can no longer be told from /proc, so the members are
  // copied. Under a new selector, a row is judged by its outermost process as that was last seen.
  void TakeOver(ProcessTracker& earlier, const pmu::Roots& roots) {
    const int only = OnlyProcess(selector_).value_or(-1);
    last_row_ = earlier.last_row_;
    for (const Note& exec : earlier.account().TakeNotes()) {
      if (MatchOf(exec, roots))
        scan_.lost.Add({Cause::kExec,
                        "a reload came just after a process had started, so the first moments of "
                        "that process are missing"});
    }
    for (const auto& [row, old] : earlier.selected_) {
      Selected selected = old;
      selected.instance = selected_.contains(old.instance) ? old.instance : row;
      if (earlier.selector_ != selector_ && selected.instance == row) {
        const std::optional<ProcessState> state = ReadProcess(roots, old.pid);
        const bool is_alive = state && state->start_time == old.start_time;
        const bool can_tell = is_alive || old.match.cmdline || !selector_.cmdline.is_set();
        if (!can_tell) scan_.lost.Add(OrphansProblem());
        const auto match = is_alive ? MatchProcess(roots, selector_, old.pid).value_or(std::nullopt)
                                    : MatchAgain(old.match, selector_);
        if (!match || (only != 0 && only != old.pid)) continue;
        selected.match = *match;
      }
      if (!account().AddRow(row)) continue;
      selected_[row] = selected;
      Announce(row, std::nullopt);
    }
    for (const auto& [pid, row] : earlier.account().ReadProcesses().members) {
      if (selected_.contains(row)) account().SetMember(pid, row);
    }
    must_adopt_ = true;
  }

  Findings Scan(const Round& round) override {
    const pmu::Roots& roots = round.host.roots();
    DecideOnExecs(roots, round.now);
    Members members = ReadMembers();
    CheckSelected(roots, members);
    const absl::StatusOr<int> only = OnlyProcess(selector_);
    scan_.left_out.Add(Reason::Of(only.status()), 0);
    Matches matches = only.ok() ? FindMatches(roots, *only, members) : Matches();
    // A child that was born between a listing and its parent's adoption is found by the next pass.
    constexpr int kMostPasses = 3;
    if (must_adopt_.exchange(false) || !matches.empty()) {
      for (int pass = 0; pass < kMostPasses && Adopt(round, matches);) ++pass;
    }
    scanned_at_ = round.now;
    if (selected_.empty()) scan_.left_out.Add(NoTaskMatches("process", selector_), 0);
    const bool has_found = !scan_.labelled.empty();
    return {has_found, [this, scan = std::exchange(scan_, {})](Sink& sink) {
              for (const Labelled& one : scan.labelled) {
                if (one.row == one.instance) {
                  instances().Add(one.row, one.labels, one.user, one.since.value_or(sink.at.now));
                } else {
                  instances().AddRow(one.row, one.instance);
                }
              }
              sink.AddTimeBeforeFound(scan.time_before_found);
              for (const RowKey row : scan.ended) instances().EndRow(row);
              left_out_ = scan.left_out;
              sink.AddGaps(scan.lost);
            }};
  }

  void Follow(Sink& sink) override {
    const std::uint64_t overflows = account().SumOverSlices(&ChargeSlice::overflows);
    if (overflows != overflows_) sink.AddGaps({TooManyProcesses(), 1});
    overflows_ = overflows;
    const std::uint64_t skipped_forks = account().program()->SkippedForks();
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
    // Its own row, or that of the ancestor under which it execed before that one was decided on.
    RowKey instance = 0;
  };

  struct Labelled {
    RowKey row = 0;
    RowKey instance = 0;
    std::shared_ptr<const Labels> labels;
    uid_t user = 0;
    std::optional<pmu::Nanos> since;  // None for a row that was there before.
  };

  struct Scanned {
    std::vector<Labelled> labelled;
    std::vector<RowKey> ended;
    Reasons left_out;
    Reasons lost;
    std::uint64_t time_before_found = 0;
  };

  // With those whose exec has yet to be decided on.
  Members ReadMembers() const {
    ChargeAccount::Processes all = account().ReadProcesses();
    std::erase_if(all.members, [&](const auto& member) {
      return !selected_.contains(member.second) && !all.undecided.contains(member.second);
    });
    return std::move(all.members);
  }

  void Announce(RowKey row, std::optional<pmu::Nanos> since) {
    const Selected& selected = selected_.at(row);
    scan_.labelled.push_back(
        {row, selected.instance, LabelsOf(selected.match), selected.match.user, since});
  }

  static std::string NameIn(const Note& exec) {
    return exec.text.substr(0, kTaskNameBytes).c_str();
  }

  std::optional<ProcessMatch> MatchOf(const Note& exec, const pmu::Roots& roots) const {
    ProcessMatch seen{NameIn(exec), exec.user};
    if (selector_.cmdline.is_set()) seen.cmdline = AsOneLine(exec.text.substr(kTaskNameBytes));
    const bool is_cut = exec.text.size() == kTaskNameBytes + kCommandLineBytes;
    const auto pid = static_cast<int>(exec.pid);
    if (is_cut && ReadProcess(roots, pid))
      return MatchProcess(roots, selector_, pid).value_or(std::nullopt);
    return MatchAgain(std::move(seen), selector_);
  }

  void DecideOnExecs(const pmu::Roots& roots, pmu::Nanos now) {
    std::set<RowKey> rejected;
    for (const Note& exec : account().TakeNotes()) {
      const auto ancestor = selected_.find(exec.parent);
      const bool is_part = ancestor != selected_.end();
      const std::optional<ProcessMatch> match =
          is_part ? ancestor->second.match : MatchOf(exec, roots);
      if (!match) {
        if (!selector_.process.Matches(NameIn(exec))) account().IgnoreName(NameIn(exec));
        rejected.insert(scan_.ended.emplace_back(exec.id));
        continue;
      }
      const auto pid = static_cast<int>(exec.pid);
      const std::uint64_t start_time = ReadProcess(roots, pid).value_or(ProcessState()).start_time;
      selected_[exec.id] = {pid, start_time, *match, is_part ? ancestor->second.instance : exec.id};
      account().RemoveMember(exec.id);
      // The clock of a time namespace has an offset from the kernel's.
      Announce(exec.id, std::clamp(pmu::Nanos(exec.time), scanned_at_.value_or(now), now));
    }
    if (rejected.empty()) return;
    for (const auto& [pid, row] : account().ReadProcesses().members) {
      if (rejected.contains(row)) account().RemoveMember(pid);
    }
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
      if (!state || state->start_time != selected.start_time ||
          (!is_member && member != members.end())) {
        orphaned.insert(row);
        continue;
      }
      checked_.Add({selected.pid, row});
      if (state->is_exiting || selected.instance != row) continue;
      const auto match = MatchProcess(roots, selector_, selected.pid).value_or(std::nullopt);
      if (!match) continue;
      const bool has_new_labels = LabelsOf(*match)->text != LabelsOf(selected.match)->text;
      selected.match = *match;
      if (has_new_labels) Announce(row, std::nullopt);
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
    for (const auto& [pid, row] : account().ReadProcesses().members) {
      if (!rows.contains(row)) continue;
      if (ReadProcess(roots, pid)) {
        rows.erase(row);
      } else {
        account().RemoveMember(pid);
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
  bool Adopt(const Round& round, Matches& matches) {
    const std::vector<std::pair<int, ProcessState>> processes =
        ListProcessesTopDown(round.host.roots());
    Members members = ReadMembers();
    bool has_added = false;
    for (const auto& [pid, state] : processes) {
      auto parent = members.find(state.parent);
      if (parent != members.end() && !selected_.contains(parent->second)) parent = members.end();
      if (const auto own = members.find(pid); own != members.end()) {
        // If its exec is rejected, it is still to be adopted.
        if (parent != members.end() && !selected_.contains(own->second)) must_adopt_ = true;
        continue;
      }
      const auto match = matches.extract(pid);
      if (parent == members.end() && match.empty()) continue;
      const RowKey row = parent != members.end() ? parent->second : ++last_row_;
      if (!account().AddRow(row) || !account().SetMember(pid, row)) {
        if (!selected_.contains(row)) account().RemoveRow(row);
        scan_.left_out.Add(TooManyProcesses());
        continue;
      }
      if (!selected_.contains(row)) {
        selected_[row] = {pid, state.start_time, match.mapped(), row};
        // A new program counts only from the commit.
        Announce(row, scanned_at_ ? std::optional(round.now) : std::nullopt);
      }
      // What it did before the last scan may have been under a name that is not selected.
      const pmu::Nanos since_last_scan = round.now - scanned_at_.value_or(round.now);
      scan_.time_before_found += std::min<std::uint64_t>(
          state.used.count(), since_last_scan.count() * round.host.topology.online.size());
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
  std::optional<pmu::Nanos> scanned_at_;
  TaskCache checked_{CheckTurns::kForMatches};
  TaskCache others_;
  Scanned scan_;  // What the scan that is under way has found.

  // To read with.
  Reasons left_out_;
  std::uint64_t overflows_ = 0;
  std::uint64_t skipped_forks_ = 0;
};

}  // namespace

Reason DescribeProcesses(const Round& round, AccountSpec& spec) {
  const TargetConfig& config = round.target.spec->config;
  // An exec says nothing about the process that a pid or a pidfile names.
  const bool follows_execs = config.threads.pid == 0 && config.threads.pidfile.empty();
  if (follows_execs)
    spec.features |= kFollowsExecs | (config.threads.cmdline.is_set() ? kNotesCommandLines : 0);
  const std::size_t execs = follows_execs ? kMostNewExecs : 0;
  spec.rows = std::min(config.max_instances + 1024, kMostProcesses) + execs;
  spec.members = kMostProcesses + 2 * execs;
  return CheckPidNamespace(round.host.roots());
}

std::unique_ptr<Tracker> TrackProcesses(const Round& round, std::shared_ptr<ChargeAccount> account,
                                        Tracker* earlier) {
  auto tracker =
      std::make_unique<ProcessTracker>(std::move(account), round.target.spec->config.threads);
  if (earlier != nullptr)
    tracker->TakeOver(static_cast<ProcessTracker&>(*earlier), round.host.roots());
  return tracker;
}

}  // namespace exporter
