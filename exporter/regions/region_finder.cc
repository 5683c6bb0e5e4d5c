#include "exporter/regions/region_finder.h"

#include <filesystem>

#include "exporter/discover/tasks/thread_finder.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

Reason ProbeLimit(absl::string_view has, int most, absl::string_view what,
                  absl::string_view advice) {
  return {Cause::kProbeLimit,
          "a program has ",
          has,
          " more than the ",
          most,
          " ",
          what,
          " that the probe has room for. ",
          advice};
}

// Such a selector does not say that a sandboxed process has a probe, and most hosts run several
// that have none. It is told by taking the exporter's own name, which no user means to select.
bool TakesAnyProgram(const ThreadSelector& selector) {
  return selector.pid == 0 && selector.pidfile.empty() &&
         selector.process.Matches("pmu_exporter") && selector.cmdline.Matches("pmu_exporter");
}

}  // namespace

Reason BriefThreadProblem() {
  return {
      Cause::kLateStart,
      "threads ended before the exporter could start counting them, so their calls are missing. "
      "Keep threads in a pool, or set PMU_PROBE_WAIT_MS in the program's environment"};
}

FoundInstances RegionFinder::Find(const Round& round) {
  const bool is_first_round = std::exchange(spec_, round.target.spec) == nullptr;
  const pmu::Roots& roots = round.host.roots();
  only_processes_.clear();
  links_.clear();
  FoundInstances found{.left_out = {CheckPidNamespace(roots), 0}};
  if (!found.left_out.empty()) return found;
  ProbeRegistry::State probes = probes_.Get();
  std::erase_if(seen_, [](const auto& known) { return known.first.expired(); });
  std::stable_partition(probes.connected.begin(), probes.connected.end(),
                        [](const auto& client) { return client->peer().uid == 0; });
  for (const auto& client : probes.connected) AddClient(client, true, seen_[client], round, found);
  for (const auto& client : probes.departed) AddClient(client, false, seen_[client], round, found);
  if (is_first_round) found.gaps.clear();  // The target did not exist when those threads ended.
  DropNamesakesOfOtherUsers(found);
  AddAbsentees(probes, roots, found);
  if (found.instances.empty()) {
    found.left_out.Add(
        Reason(Cause::kNothingSelected, "no thread that matches ", spec_->config.threads.Describe(),
               " has begun a region yet; ", probes.connected.size(),
               " probes are connected. Start the program with PMU_PROBE_SOCKET=",
               std::filesystem::absolute(spec_->probe_socket).string(),
               " in its environment. If the program puts itself in a sandbox, its "
               "probe stays idle"),
        0);
  }
  return found;
}

void RegionFinder::AddClient(const std::shared_ptr<ProbeClient>& client, bool is_connected,
                             Seen& seen, const Round& round, FoundInstances& found) {
  const TargetConfig& target = spec_->config;
  const pmu::Roots& roots = round.host.roots();
  const int pid = client->peer().pid;
  const ProbeClient::Report report = client->MakeReport();
  const Seen before = seen;
  seen = {report.announced, report.ended_early, report.over_thread_limit, before.is_selected};
  std::uint64_t unseen =
      report.announced - before.announced + report.ended_early - before.ended_early;
  if (unseen == 0 && (report.threads.empty() || !is_connected)) return;

  const std::optional<ProcessMatch> process = MatchIfSelected(roots, target, pid);
  if (process || ReadThread(roots, pid, pid)) {
    seen.is_selected = process.has_value();
  } else if (before.announced == 0) {
    // It has ended before any round saw it. Its command line is unknown, and is taken to match.
    seen.is_selected = AllowsPid(target, pid) && target.threads.process.Matches(report.process);
  }
  if (!seen.is_selected) return;
  if (process && is_connected && !client->HasSameUser(roots)) {
    ::shutdown(client->socket(), SHUT_RDWR);  // A real probe then connects again, as its new user.
    return;
  }
  for (const ProbeClient::Thread& thread : report.threads) {
    const ProbeLink link{client, thread, thread.ordinal > before.announced};
    const bool is_alive = process && is_connected && AddThread(link, *process, round, found);
    if (is_alive && link.is_newly_announced) --unseen;
  }
  // The names of those threads are unknown, so they are taken to match.
  found.gaps.Add(BriefThreadProblem(), unseen);
  if (report.over_thread_limit > before.over_thread_limit)
    found.gaps.Add(
        ProbeLimit("regions in", kProbeMaxThreads, "threads", "Use regions in fewer threads"));
  if (is_connected && report.has_too_many_regions)
    found.left_out.Add(
        ProbeLimit("registered", kProbeMaxRegions - 1, "regions", "Register fewer regions"));
}

// Returns whether the thread is alive, be it selected or not.
bool RegionFinder::AddThread(const ProbeLink& link, const ProcessMatch& process, const Round& round,
                             FoundInstances& found) {
  const TargetConfig& target = spec_->config;
  const int pid = link.client->peer().pid;
  const std::optional<ThreadState> state = ReadThread(round.host.roots(), pid, link.thread.tid);
  if (!state || state->start_time != link.thread.start_time) return false;
  abandoned_.erase(link.thread.tid);
  if (!target.threads.thread.Matches(state->name)) return true;
  if (const TargetConfig* owner = EarlierOwner(round.host.roots(), pid, state->name)) {
    found.left_out.Add(
        Reason(Cause::kThreadTaken, "a thread's regions go to one target only, and ",
               pmu::Quoted(owner->name),
               " comes first. Move these bundles to that target, or narrow its selector"));
    return true;
  }
  Instance& instance =
      found.instances.emplace_back(SelectedThread(target, process, link.thread.tid, *state)
                                       .MakeInstance(round.target.layout->domains));
  instance.id.second = link.thread.serial;
  instance.user = link.client->peer().uid;
  links_[instance.id] = link;
  return true;
}

// Any user can give a thread any name, and must not add to another user's series by doing so. The
// first user to have a name owns its series, and root comes first.
void RegionFinder::DropNamesakesOfOtherUsers(FoundInstances& found) const {
  std::map<std::string, uid_t> owners;
  const std::size_t refused = std::erase_if(found.instances, [&](const Instance& thread) {
    const uid_t user = LinkOf(thread).client->peer().uid;
    return owners.emplace(thread.labels->text, user).first->second != user;
  });
  if (refused == 0) return;
  found.left_out.Add(Reason(Cause::kNameTaken,
                            "threads of two users have the same names, and may not share a "
                            "series. Add \"by: tid\" to the target"),
                     refused);
}

// Adds the selected programs that use the probe and have no connection.
void RegionFinder::AddAbsentees(const ProbeRegistry::State& probes, const pmu::Roots& roots,
                                FoundInstances& found) {
  found.left_out.Add(probes.socket_problem, found.instances.empty() ? 0 : 1);
  for (const auto& [pid, problem] : probes.refusals) {
    // A process in another PID namespace has no id here, and so no name to select it by.
    if (pid == 0) found.left_out.Add(problem, 0);
    // A command selects all processes, and its own may have ended by now.
    if (pid != 0 && (spec_->config.kind->is_command || MatchIfSelected(roots, spec_->config, pid)))
      found.left_out.Add(problem);
  }
  std::erase_if(abandoned_, [&](const auto& known) {
    const auto& [tid, thread] = known;
    const std::optional<ThreadState> state = ReadThread(roots, thread.pid, tid);
    return !state || state->start_time != thread.start_time ||
           !MatchIfSelected(roots, spec_->config, thread.pid);
  });
  std::set<int> accounted_for;
  for (const auto& [tid, thread] : abandoned_) {
    found.left_out.Add(thread.problem);
    accounted_for.insert(thread.pid);
  }
  for (const auto& [id, link] : links_) accounted_for.insert(link.client->peer().pid);
  for (const auto& client : probes.departed) silent_.Watch(*client);
  for (const auto& client : probes.connected) silent_.Watch(*client);
  for (const int pid : silent_.Find(roots, accounted_for, SilentProbes::Clock::now())) {
    if (MatchIfSelected(roots, spec_->config, pid)) found.left_out.Add(SilentProbeProblem());
  }
  if (TakesAnyProgram(spec_->config.threads)) return;
  for (const auto& client : probes.connected) accounted_for.insert(client->peer().pid);
  for (const auto& [pid, problem] : probes.refusals) accounted_for.insert(pid);
  const auto is_selected = [&](int pid) {
    return MatchIfSelected(roots, spec_->config, pid).has_value();
  };
  const std::size_t filtered =
      silent_.CountFiltered(roots, is_selected, accounted_for, SilentProbes::Clock::now());
  if (filtered > 0) found.left_out.Add(FilteredProgramProblem(), filtered);
}

bool RegionFinder::AllowsPid(const TargetConfig& target, int pid) {
  const auto [only, is_new] = only_processes_.try_emplace(target.name);
  if (is_new) only->second = OnlyProcess(target.threads).value_or(-1);  // 0 allows any, -1 none.
  return only->second == 0 || only->second == pid;
}

std::optional<ProcessMatch> RegionFinder::MatchIfSelected(const pmu::Roots& roots,
                                                          const TargetConfig& target, int pid) {
  return AllowsPid(target, pid) ? MatchProcess(roots, target.threads, pid).value_or(std::nullopt)
                                : std::nullopt;
}

// The first regions target before this one that selects the thread too. Null if there is none.
const TargetConfig* RegionFinder::EarlierOwner(const pmu::Roots& roots, int pid,
                                               const std::string& thread) {
  for (const TargetConfig& other : *spec_->all_targets) {
    if (!other.kind->UsesProbe()) continue;
    if (other.name == spec_->config.name) break;
    if (other.threads.thread.Matches(thread) && MatchIfSelected(roots, other, pid)) return &other;
  }
  return nullptr;
}

}  // namespace exporter
