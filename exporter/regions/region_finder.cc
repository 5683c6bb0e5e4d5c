#include "exporter/regions/region_finder.h"

#include "absl/strings/str_cat.h"
#include "exporter/discover/processes.h"
#include "exporter/discover/thread_finder.h"
#include "pmu/base/text.h"

namespace exporter {

std::optional<std::string> RegionFinder::SelectedProcess(const pmu::Roots& roots,
                                                         const ThreadSelector& selector, int pid) {
  const auto [only, is_new] = only_processes_.try_emplace(&selector);
  if (is_new) only->second = OnlyProcess(selector).value_or(-1);
  if (only->second != 0 && only->second != pid) return std::nullopt;
  return MatchProcess(roots, selector, pid);
}

FoundInstances RegionFinder::Find(const Host& host, const GroupLayout& layout) {
  ProbeRegistry::State probes =
      setting_.probes != nullptr ? setting_.probes->Get() : ProbeRegistry::State{};
  FoundInstances found{.problem = probes.problem};
  found.problem.Update(CheckPidNamespace(host.roots()));
  if (!found.problem.ok()) return found;
  only_processes_.clear();
  std::stable_partition(probes.clients.begin(), probes.clients.end(),
                        [](const auto& client) { return client->peer().uid == 0; });
  for (const auto& client : probes.clients) AddClient(host.roots(), client, layout, found);
  // Anyone can take any name, and must not get to add to another user's series by it.
  std::map<std::string, uid_t> owners;
  const std::size_t refused = std::erase_if(found.instances, [&](const Instance& instance) {
    const uid_t user = instance.probe->peer().uid;
    return owners.emplace(instance.labels->text, user).first->second != user;
  });
  found.missing += refused;
  if (refused > 0) {
    found.problem = pmu::Problem(pmu::BundleStatus::kPermission,
                                 "threads of two users have the same names, and may not share a "
                                 "series. Add by: tid to the target");
  }
  if (target_.is_command) {
    for (Instance& instance : found.instances)
      ever_found_.emplace(instance.id, std::move(instance));
    found.instances.clear();
    for (const auto& [id, instance] : ever_found_) found.instances.push_back(instance);
  }
  if (found.instances.empty()) {
    found.problem.Update(
        pmu::Problem(pmu::BundleStatus::kNoMatch,
                     absl::StrCat("no thread that matches ", target_.threads.Describe(),
                                  " has begun a region yet; ", probes.clients.size(),
                                  " probes are connected. Start the program, with PMU_PROBE_SOCKET "
                                  "set as probe_socket is")));
  }
  return found;
}

void RegionFinder::AddClient(const pmu::Roots& roots, const std::shared_ptr<ProbeClient>& client,
                             const GroupLayout& layout, FoundInstances& found) {
  const int pid = client->peer().pid;
  const std::vector<ProbeClient::Thread> threads = client->threads();
  const auto process =
      threads.empty() ? std::nullopt : SelectedProcess(roots, target_.threads, pid);
  if (!process) return;
  // A real probe connects again, as the user that it is now.
  if (!client->IsStillItsUser(roots))
    return static_cast<void>(::shutdown(client->socket(), SHUT_RDWR));
  for (const ProbeClient::Thread& thread : threads) {
    const std::optional<ThreadState> state = ReadThread(roots, pid, thread.tid);
    if (!state || state->start_time != thread.start_time ||
        !target_.threads.thread.Matches(state->name))
      continue;
    const auto owner =
        std::find_if(setting_.earlier.begin(), setting_.earlier.end(), [&](const auto& other) {
          return other.second.thread.Matches(state->name) &&
                 SelectedProcess(roots, other.second, pid);
        });
    if (owner != setting_.earlier.end()) {
      ++found.missing;
      found.problem = pmu::Problem(
          pmu::BundleStatus::kNoMatch,
          absl::StrCat("a thread's regions go to one target, and ", pmu::Quoted(owner->first),
                       " comes first. Put these bundles there, or narrow its selector"));
      continue;
    }
    Instance& instance = found.instances.emplace_back(
        ThreadInstance(*process, thread.tid, *state, target_.by_tid, layout.domains));
    instance.id.second = thread.serial;
    instance.probe = client;
    instance.probe_token = thread.token;
  }
}

}  // namespace exporter
