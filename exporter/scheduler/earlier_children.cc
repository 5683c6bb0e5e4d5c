#include "exporter/scheduler/earlier_children.h"

#include <unistd.h>

#include "exporter/discover/tasks/processes.h"
#include "exporter/scheduler/process_family.h"

namespace exporter {

EarlierChildren::EarlierChildren(pmu::Roots roots, int pid, std::set<int> counted_apart)
    : roots_(std::move(roots)), pid_(pid), skipped_(std::move(counted_apart)) {
  skipped_.insert(::getpid());  // The process may be the shell that has started us.
  skipped_.erase(pid);
  for (const int child : ChildrenOf(absl::StrCat(roots_.proc, "/", pid))) {
    const pmu::Nanos used = UsedWithDescendants(child);
    if (!skipped_.contains(child)) children_[child] = {used, used};
  }
  if (children_.empty()) return;
  family_.first = family_.latest = UsedWithDescendants(pid);
  // A child's time can no longer be told from that of later ones once it has ended.
  ticker_.emplace("pmu-children", pmu::Nanos(), [this] {
    const pmu::Nanos before = pmu::TimeOn(CLOCK_THREAD_CPUTIME_ID);
    Read();
    const pmu::Nanos cost = pmu::TimeOn(CLOCK_THREAD_CPUTIME_ID) - before;
    return std::max<pmu::Nanos>(50 * cost, std::chrono::milliseconds(25));
  });
}

Reason EarlierChildren::Finish() {
  if (children_.empty()) return {};
  ticker_.reset();
  Read();
  pmu::Nanos missed{};
  std::pair<pmu::Nanos, int> busiest;
  for (const auto& [child, times] : children_) {
    missed += times.latest - times.first;
    busiest = std::max(busiest, {times.latest - times.first, child});
  }
  // /proc rounds user time and system time down, each to 10 ms.
  if (missed <=
      std::max<pmu::Nanos>((family_.latest - family_.first) / 20, std::chrono::milliseconds(20)))
    return {};
  return {Cause::kEarlierChildren,
          "the children that the process already had, such as ",
          busiest.second,
          ", are not counted, and used ",
          pmu::Seconds(missed),
          " s of CPU time. Give their ids to --pid, or count the process with the daemon, on a "
          "target with processes"};
}

void EarlierChildren::Read() {
  for (auto& [child, times] : children_)
    times.latest = std::max(times.latest, UsedWithDescendants(child));
  family_.latest = std::max(family_.latest, UsedWithDescendants(pid_));
}

// A parent is read before its children, so one that is reaped meanwhile is never added twice.
pmu::Nanos EarlierChildren::UsedWithDescendants(int pid) const {
  pmu::Nanos used{};
  for (std::vector<int> pending = {pid}; !pending.empty();) {
    const int next = pending.back();
    pending.pop_back();
    const std::optional<ProcessState> state = ReadProcess(roots_, next);
    if (!state || skipped_.contains(next)) continue;
    used += state->used + state->reaped;
    std::ranges::copy(ChildrenOf(absl::StrCat(roots_.proc, "/", next)),
                      std::back_inserter(pending));
  }
  return used;
}

}  // namespace exporter
