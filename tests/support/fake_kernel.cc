#include "tests/support/fake_kernel.h"

#include <algorithm>
#include <cerrno>

namespace testing_support {
namespace {

constexpr std::uint64_t kTick = 1'000'000;

bool IsTopdownMetric(std::uint64_t config) { return (config & ~std::uint64_t{0x700}) == 0x8000; }

bool Take(std::uint64_t config, FakePmu& free) {
  if (IsTopdownMetric(config)) return true;
  if (const auto fixed = free.fixed.find(config); fixed != free.fixed.end()) {
    free.fixed.erase(fixed);
    return true;
  }
  // Reference cycles and slots have no general counter to fall back on.
  return config != 0x300 && config != 0x400 && --free.general >= 0;
}

}  // namespace

int FakeKernel::Translate(const perf_event_attr& attributes, int cpu, FakeEvent& event) const {
  event = {.type = attributes.type, .config = attributes.config};
  if (attributes.type == PERF_TYPE_SOFTWARE || attributes.type == PERF_TYPE_TRACEPOINT) return 0;
  if (attributes.type == PERF_TYPE_HARDWARE) {
    if (pmus.empty()) return ENOENT;
    event.type = attributes.config >> 32 != 0 ? attributes.config >> 32 : pmus.begin()->first;
    const auto native = pmus.at(event.type).generic.find(attributes.config & 0xffffffff);
    if (native == pmus.at(event.type).generic.end()) return ENOENT;
    event.config = native->second;
  }
  if (pmus.contains(event.type))
    return cpu < 0 || pmus.at(event.type).cpus.contains(cpu) ? 0 : ENOENT;
  if (event.type < PERF_TYPE_MAX) return ENOENT;
  return attributes.exclude_kernel || attributes.exclude_user || attributes.exclude_hv ? EINVAL : 0;
}

int FakeKernel::Open(const perf_event_attr& attributes, int pid, int cpu, int leader,
                     unsigned long flags) {
  before_open();
  ++opens;
  const bool is_cgroup = (flags & PERF_FLAG_PID_CGROUP) != 0;
  if (access == Access::kNone ||
      (access == Access::kOwnUserMode && (cpu >= 0 || !attributes.exclude_kernel))) {
    return -EACCES;
  }
  if (cpu >= 0 && !online.contains(cpu)) return -ENODEV;
  if (pid > 0 && !is_cgroup && !threads.contains(pid)) return -ESRCH;
  FakeEvent event;
  if (const int error = Translate(attributes, cpu, event)) return -error;

  Group group =
      leader < 0
          ? Group{.pid = is_cgroup ? -1 : pid, .cpu = cpu, .is_enabled = !attributes.disabled}
          : groups_.at(leader);
  group.events.push_back(event);
  group.counts.push_back(0);
  if (pmus.contains(event.type)) {
    FakePmu empty = pmus.at(event.type);
    const bool lacks_slots = IsTopdownMetric(event.config) && group.events[0].config != 0x400;
    if (lacks_slots || !Place(group, *empty.cpus.begin(), empty)) return -EINVAL;
  }
  const int fd = next_fd_++;
  groups_[leaders_[fd] = leader < 0 ? fd : leader] = group;
  return fd;
}

int FakeKernel::Ioctl(int fd, unsigned long request) {
  groups_.at(fd).is_enabled = request == PERF_EVENT_IOC_ENABLE;
  return 0;
}

ssize_t FakeKernel::Read(int fd, std::span<std::uint64_t> buffer) {
  before_read();
  ++reads;
  Group& group = groups_.at(fd);
  if (group.pid == 0 && group.is_enabled) {  // The caller itself has run for a moment.
    FakePmu free = FreeCounters(0);
    ++group.enabled;
    group.running += Place(group, 0, free) ? 1 : 0;
  }
  std::vector<std::uint64_t> record = {group.is_dissolved ? 1 : group.counts.size(), group.enabled,
                                       group.running};
  record.insert(record.end(), group.counts.begin(),
                group.counts.begin() + static_cast<int>(record[0]));
  if (record.size() > buffer.size()) return -ENOSPC;
  std::copy(record.begin(), record.end(), buffer.begin());
  return static_cast<ssize_t>(record.size() * sizeof record[0]);
}

void FakeKernel::Close(int fd) {
  before_close(groups_.at(leaders_.at(fd)).events[0]);
  leaders_.erase(fd);
  groups_.erase(fd);
}

void FakeKernel::Sleep(pmu::Nanos time) {
  for (; time.count() > 0; time -= pmu::Nanos(kTick)) {
    for (const int cpu : online) Tick(cpu);
    now_ += pmu::Nanos(kTick);
    ++ticks_;
  }
}

void FakeKernel::TakeOffline(int cpu) {
  online.erase(cpu);
  for (auto& [fd, group] : groups_) group.is_dissolved |= group.cpu == cpu;
}

std::vector<std::vector<FakeEvent>> FakeKernel::GroupsOn(int cpu) const {
  std::vector<std::vector<FakeEvent>> found;
  for (const auto& [fd, group] : groups_) {
    if (group.cpu == cpu) found.push_back(group.events);
  }
  return found;
}

bool FakeKernel::Place(const Group& group, int cpu, FakePmu& free) const {
  FakePmu after = free;
  for (const FakeEvent& event : group.events) {
    if (!pmus.contains(event.type)) continue;
    if (!pmus.at(event.type).cpus.contains(cpu) || !Take(event.config, after)) return false;
  }
  free = after;
  return true;
}

FakePmu FakeKernel::FreeCounters(int cpu) const {
  for (auto [type, free] : pmus) {
    if (!free.cpus.contains(cpu)) continue;
    free.general -= free.held;
    if (free.has_watchdog) Take(free.generic.at(PERF_COUNT_HW_CPU_CYCLES), free);
    return free;
  }
  return {};
}

void FakeKernel::Tick(int cpu) {
  FakePmu free = FreeCounters(cpu);
  for (const bool of_threads : {false, true}) {
    std::vector<Group*> queue;
    for (auto& [fd, group] : groups_) {
      const auto thread = threads.find(group.pid);
      const bool is_here =
          of_threads ? thread != threads.end() && thread->second == cpu : group.cpu == cpu;
      if (is_here && group.is_enabled && !group.is_dissolved) queue.push_back(&group);
    }
    const auto software = std::stable_partition(queue.begin(), queue.end(), [&](Group* group) {
      return pmus.contains(group->events[0].type);
    });
    if (software != queue.begin()) {
      std::rotate(queue.begin(),
                  queue.begin() + static_cast<int>(ticks_ % (software - queue.begin())), software);
    }
    for (Group* group : queue) {
      group->enabled += kTick;
      if (!Place(*group, cpu, free)) continue;
      group->running += kTick;
      for (std::size_t i = 0; i < group->events.size(); ++i) {
        group->counts[i] +=
            per_tick({group->events[i].type, group->events[i].config, cpu, group->pid});
      }
    }
  }
}

}  // namespace testing_support
