#include "tests/support/fake_kernel.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "pmu/base/text.h"

namespace testing_support {
namespace {

constexpr std::uint64_t kTick = 1'000'000;
constexpr std::uint64_t kAnyThread = 1 << 21;
constexpr std::uint64_t kArmLong = 1;
constexpr std::uint64_t kArmUserRead = 2;
constexpr std::uint64_t kArmCycles = 0x11;

int CpuOf(const std::map<int, int>& threads, int tid) {
  return threads.contains(tid) ? threads.at(tid) : -1;
}

}  // namespace

int FakeKernel::Translate(const perf_event_attr& attributes, int cpu, FakeEvent& event) const {
  event = {.type = attributes.type,
           .config = attributes.config,
           .config1 = attributes.config1,
           .excludes_guests = attributes.exclude_guest != 0};
  if (attributes.type == PERF_TYPE_SOFTWARE || attributes.type == PERF_TYPE_TRACEPOINT) return 0;
  if (attributes.type == PERF_TYPE_HARDWARE) {
    if (pmus.empty()) return ENOENT;
    event.type = attributes.config >> 32 != 0 ? attributes.config >> 32 : pmus.begin()->first;
    // As on Linux 6.1, Arm's driver does not take a generic event that names its PMU.
    if (attributes.config >> 32 != 0 && pmus.at(event.type).is_arm) return ENOENT;
    const auto native = pmus.at(event.type).generic.find(attributes.config & 0xffffffff);
    if (native == pmus.at(event.type).generic.end()) return ENOENT;
    event.config = native->second;
  }
  if (pmus.contains(event.type)) {
    event.is_long = pmus.at(event.type).is_arm && (attributes.config1 & kArmLong) != 0;
    return cpu < 0 || pmus.at(event.type).cpus.contains(cpu) ? 0 : ENOENT;
  }
  if (event.type < PERF_TYPE_MAX) return ENOENT;
  return attributes.exclude_kernel || attributes.exclude_user || attributes.exclude_hv ? EINVAL : 0;
}

// The event in question is the last of `group`.
int FakeKernel::CheckCoreEvent(const perf_event_attr& attributes, int cpu,
                               const Group& group) const {
  const FakeEvent& event = group.events.back();
  const FakePmu& pmu = pmus.at(event.type);
  if (has_mediated_guest && !event.excludes_guests) return EOPNOTSUPP;
  if (pmu.is_arm && (attributes.config1 & kArmUserRead) != 0) {
    if (cpu >= 0) return EINVAL;
    if (event.is_long && event.config != kArmCycles && !pmu.has_long_counters) return EOPNOTSUPP;
  }
  if ((event.config & kAnyThread) != 0 && access != Access::kAll) return EACCES;
  if (!pmu.is_arm && IsTopdownMetric(event.config) && group.events[0].config != 0x400)
    return EINVAL;
  std::vector<FakeEvent> events = group.events;
  std::erase_if(events, [&](const FakeEvent& other) { return other.type != event.type; });
  return pmu.Assign(events, /*is_validation=*/true) ? 0 : EINVAL;
}

int FakeKernel::Open(const perf_event_attr& attributes, int pid, int cpu, int leader,
                     unsigned long flags) {
  before_open();
  const std::lock_guard lock(mutex_);
  ++opens;
  ++opens_on[cpu];
  const bool is_cgroup = (flags & PERF_FLAG_PID_CGROUP) != 0;
  if (access == Access::kNone ||
      (access == Access::kOwnUserMode && (cpu >= 0 || !attributes.exclude_kernel))) {
    return -EACCES;
  }
  if (cpu >= 0 && !online.contains(cpu)) return -ENODEV;
  if (pid > 0 && !is_cgroup && !threads.contains(pid)) return -ESRCH;
  FakeEvent event;
  if (const int error = Translate(attributes, cpu, event)) return -error;

  Group group = leader < 0 ? Group{.pid = is_cgroup ? -1 : pid,
                                   .cpu = cpu,
                                   .turn = next_turn_++,
                                   .is_enabled = !attributes.disabled}
                           : groups_.at(leader);
  if (is_cgroup)
    group.cgroup = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(pid));
  group.events.push_back(event);
  group.counts.push_back(0);
  if (const int error = pmus.contains(event.type) ? CheckCoreEvent(attributes, cpu, group) : 0)
    return -error;
  if (const auto unit = units.find(event.type); unit != units.end()) {
    // One group cannot have the events of two hardware PMUs.
    std::vector<FakeEvent> own = group.events;
    std::erase_if(own, [&](const FakeEvent& other) { return !units.contains(other.type); });
    if (own[0].type != event.type || !unit->second.Assign(own, /*is_validation=*/true))
      return -EINVAL;
  }
  const int fd = next_fd_++;
  groups_[leaders_[fd] = leader < 0 ? fd : leader] = group;
  return fd;
}

int FakeKernel::Ioctl(int fd, unsigned long request) {
  const std::lock_guard lock(mutex_);
  groups_.at(fd).is_enabled = request == PERF_EVENT_IOC_ENABLE;
  return 0;
}

ssize_t FakeKernel::Read(int fd, std::span<std::uint64_t> buffer) {
  before_read();
  const std::lock_guard lock(mutex_);
  ++reads;
  Group& group = groups_.at(fd);
  // A moment passes between enabling a hardware group and reading it.
  const int cpu = group.cpu >= 0 ? group.cpu : group.pid == 0 ? own_cpu : CpuOf(threads, group.pid);
  const std::uint32_t type = group.events[0].type;
  if (group.enabled == 0 && (pmus.contains(type) || units.contains(type)) &&
      IsOn(group, cpu, true)) {
    ++group.enabled;
    for (const Queue& queue : Schedule(cpu, true))
      group.running += pmu::Contains(queue.active, &group);
  }
  std::vector<std::uint64_t> record = {group.is_dissolved ? 1 : group.counts.size(), group.enabled,
                                       group.running};
  record.insert(record.end(), group.counts.begin(),
                group.counts.begin() + static_cast<int>(record[0]));
  if (record.size() > buffer.size()) return -ENOSPC;
  std::copy(record.begin(), record.end(), buffer.begin());
  return static_cast<ssize_t>(record.size() * sizeof record[0]);
}

bool FakeKernel::HasEnded(int fd) {
  const std::lock_guard lock(mutex_);
  return groups_.at(fd).is_dissolved;
}

std::size_t FakeKernel::open_count() const {
  const std::lock_guard lock(mutex_);
  return leaders_.size();
}

// A leader may be closed before its tracepoints.
void FakeKernel::Close(int fd) {
  std::unique_lock lock(mutex_);
  const auto group = groups_.find(leaders_.at(fd));
  const FakeEvent leader = group != groups_.end() ? group->second.events[0] : FakeEvent{};
  lock.unlock();
  before_close(leader);
  lock.lock();
  leaders_.erase(fd);
  groups_.erase(fd);
}

void FakeKernel::Sleep(pmu::Nanos time) {
  const std::lock_guard lock(mutex_);
  for (; time.count() > 0; time -= pmu::Nanos(kTick)) {
    for (const int cpu : online) Tick(cpu);
    now_ += pmu::Nanos(kTick);
    ++ticks_;
  }
}

void FakeKernel::TakeOffline(int cpu) {
  const std::lock_guard lock(mutex_);
  online.erase(cpu);
  for (auto& [fd, group] : groups_) group.is_dissolved |= group.cpu == cpu;
}

std::vector<std::vector<FakeEvent>> FakeKernel::GroupsOn(int cpu) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::vector<FakeEvent>> found;
  for (const auto& [fd, group] : groups_) {
    if (group.cpu == cpu) found.push_back(group.events);
  }
  return found;
}

bool FakeKernel::IsOn(const Group& group, int cpu, bool with_own_thread) const {
  if (!group.is_enabled || group.is_dissolved || cpu < 0) return false;
  if (group.pid == 0) return with_own_thread && cpu == own_cpu;
  if (group.pid > 0) return CpuOf(threads, group.pid) == cpu;
  return group.cpu == cpu && (group.cgroup.empty() ||
                              (running_cgroups.contains(cpu) &&
                               (running_cgroups.at(cpu) + "/").starts_with(group.cgroup + "/")));
}

// As merge_sched_in does, a queue stops at its first hardware group that does not fit.
void FakeKernel::Place(Queue& queue, std::uint32_t type, const FakePmu& pmu,
                       std::vector<FakeEvent>& placed) {
  std::sort(queue.groups.begin(), queue.groups.end(),
            [](const Group* a, const Group* b) { return a->turn < b->turn; });
  for (Group* group : queue.groups) {
    if (group->events[0].type != type || queue.must_rotate) continue;
    std::vector<FakeEvent> more = placed;
    std::copy_if(group->events.begin(), group->events.end(), std::back_inserter(more),
                 [&](const FakeEvent& event) { return event.type == type; });
    const std::optional<std::vector<int>> counters = pmu.Assign(more, false);
    queue.must_rotate = !counters;
    if (!counters) continue;
    for (std::size_t i = placed.size(); i < more.size(); ++i)
      group->events[i - placed.size()].counter = (*counters)[i];
    placed = std::move(more);
    queue.active.push_back(group);
  }
}

std::vector<FakeKernel::Queue> FakeKernel::Schedule(int cpu, bool with_own_thread) {
  std::vector<Queue> queues(2);
  std::map<std::uint32_t, Queue> of_units;
  for (auto& [fd, group] : groups_) {
    if (!IsOn(group, cpu, with_own_thread)) continue;
    const std::uint32_t type = group.events[0].type;
    (units.contains(type) ? of_units[type] : queues.at(group.pid >= 0)).groups.push_back(&group);
  }
  const auto own = std::find_if(pmus.begin(), pmus.end(),
                                [&](const auto& pmu) { return pmu.second.cpus.contains(cpu); });
  if (own != pmus.end()) {
    std::vector<FakeEvent> placed = own->second.Pinned(cpu);
    for (Queue& queue : queues) Place(queue, own->first, own->second, placed);
  }
  for (auto& [type, queue] : of_units) {
    std::vector<FakeEvent> placed(units.at(type).held);
    Place(queue, type, units.at(type), placed);
    queues.push_back(std::move(queue));
  }
  return queues;
}

std::set<const FakeEvent*> FakeKernel::Unbacked(const std::vector<Queue>& queues) const {
  std::set<const FakeEvent*> unbacked;
  int in_use = 0;
  for (const auto& [fd, group] : groups_) {
    const auto pmu = pmus.find(group.events[0].type);
    if (pmu == pmus.end() || !pmu->second.backed) continue;
    if (!pmu::Contains(queues[group.pid >= 0].active, &group)) continue;
    for (const FakeEvent& event : group.events) {
      if (event.counter >= 0 && ++in_use > pmu->second.backed) unbacked.insert(&event);
    }
  }
  return unbacked;
}

void FakeKernel::Tick(int cpu) {
  const std::vector<Queue> queues = Schedule(cpu, is_own_thread_busy);
  const std::set<const FakeEvent*> unbacked = Unbacked(queues);
  for (const Queue& queue : queues) {
    Group* first_waiting = nullptr;
    for (Group* group : queue.groups) {
      group->enabled += kTick;
      const std::uint32_t type = group->events[0].type;
      const bool is_unit = units.contains(type);
      if ((is_unit || pmus.contains(type)) && !pmu::Contains(queue.active, group)) {
        if (first_waiting == nullptr && (is_unit || pmus.at(type).cpus.contains(cpu)))
          first_waiting = group;
        continue;
      }
      group->running += kTick;
      for (std::size_t i = 0; i < group->events.size(); ++i) {
        if (unbacked.contains(&group->events[i])) continue;
        FakeEvent event = group->events[i];
        event.cpu = cpu;
        event.tid = group->pid;
        group->counts[i] += per_tick(event);
      }
    }
    // As in ctx_event_to_rotate, the first active group goes to the back, or else the first of all.
    if (first_waiting == nullptr || (ticks_ + 1) % ticks_per_rotation != 0) continue;
    (queue.active.empty() ? first_waiting : queue.active[0])->turn = next_turn_++;
    ++rotations[cpu];
  }
}

}  // namespace testing_support
