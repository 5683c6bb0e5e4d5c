#include "exporter/regions/region_finder.h"

#include "absl/strings/str_cat.h"
#include "exporter/discover/processes.h"
#include "exporter/discover/thread_finder.h"
#include "pmu/base/text.h"

namespace exporter {

FoundInstances RegionFinder::Find(const Host& host, const GroupLayout& layout) {
  const TargetConfig& target = spec_->config;
  only_processes_.clear();
  if (!target.is_command) links_.clear();
  ProbeRegistry::State probes = probes_.Get();
  FoundInstances found{.problem = probes.problem};
  found.problem.Update(CheckPidNamespace(host.roots()));
  if (!found.problem.ok()) return found;
  // Any user can give a thread any name, and must not add to another user's series by doing so.
  // The first user to have a name owns its series, and root comes first.
  std::stable_partition(probes.clients.begin(), probes.clients.end(),
                        [](const auto& client) { return client->peer().uid == 0; });
  for (const auto& client : probes.clients) AddThreadsOf(client, host.roots(), layout, found);
  std::map<std::string, uid_t> owners;
  const std::size_t refused = std::erase_if(found.instances, [&](const Instance& thread) {
    const uid_t user = LinkOf(thread).client->peer().uid;
    return owners.emplace(thread.labels->text, user).first->second != user;
  });
  found.missing += refused;
  if (refused > 0) {
    found.problem = pmu::Problem(pmu::BundleStatus::kPermission,
                                 "threads of two users have the same names, and may not share a "
                                 "series. Add by: tid to the target");
  }
  if (target.is_command) {
    for (Instance& thread : found.instances) ever_found_.emplace(thread.id, std::move(thread));
    found.instances.clear();
    for (const auto& [id, thread] : ever_found_) found.instances.push_back(thread);
  }
  if (found.instances.empty()) {
    found.problem.Update(
        pmu::Problem(pmu::BundleStatus::kNoMatch,
                     absl::StrCat("no thread that matches ", target.threads.Describe(),
                                  " has begun a region yet; ", probes.clients.size(),
                                  " probes are connected. Start the program, with PMU_PROBE_SOCKET "
                                  "set as probe_socket is")));
  }
  return found;
}

void RegionFinder::AddThreadsOf(const std::shared_ptr<ProbeClient>& client, const pmu::Roots& roots,
                                const GroupLayout& layout, FoundInstances& found) {
  const TargetConfig& target = spec_->config;
  const int pid = client->peer().pid;
  const std::vector<ProbeClient::Thread> threads = client->threads();
  const auto process = threads.empty() ? std::nullopt : NameIfSelected(roots, target, pid);
  if (!process) return;
  if (!client->HasSameUser(roots)) {
    ::shutdown(client->socket(), SHUT_RDWR);  // A real probe then connects again, as its new user.
    return;
  }
  for (const ProbeClient::Thread& thread : threads) {
    const std::optional<ThreadState> state = ReadThread(roots, pid, thread.tid);
    if (!state || state->start_time != thread.start_time ||
        !target.threads.thread.Matches(state->name))
      continue;
    if (const TargetConfig* owner = EarlierOwner(roots, pid, state->name)) {
      ++found.missing;
      found.problem = pmu::Problem(
          pmu::BundleStatus::kNoMatch,
          absl::StrCat("a thread's regions go to one target, and ", pmu::Quoted(owner->name),
                       " comes first. Put these bundles there, or narrow its selector"));
      continue;
    }
    Instance& instance = found.instances.emplace_back(
        ThreadInstance(*process, thread.tid, *state, target.by_tid, layout.domains));
    instance.id.second = thread.serial;
    links_[instance.id] = {client, thread.token};
  }
}

// The name of the process, if the target selects it.
std::optional<std::string> RegionFinder::NameIfSelected(const pmu::Roots& roots,
                                                        const TargetConfig& target, int pid) {
  const auto [only, is_new] = only_processes_.try_emplace(target.name);
  if (is_new) only->second = OnlyProcess(target.threads).value_or(-1);  // 0 allows any, -1 none.
  if (only->second != 0 && only->second != pid) return std::nullopt;
  return MatchProcess(roots, target.threads, pid);
}

// The first regions target before this one that selects the thread too. Null if there is none.
const TargetConfig* RegionFinder::EarlierOwner(const pmu::Roots& roots, int pid,
                                               const std::string& thread) {
  for (const TargetConfig& other : *spec_->all_targets) {
    if (other.scope != Scope::kRegion) continue;
    if (other.name == spec_->config.name) break;
    if (other.threads.thread.Matches(thread) && NameIfSelected(roots, other, pid)) return &other;
  }
  return nullptr;
}

}  // namespace exporter
