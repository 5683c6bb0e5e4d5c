#include "pmu/probe/samples.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

// The program may have closed the leader, and have a file of its own under that number. A read of
// no bytes tells them apart: only a perf event fails it with ENOSPC, and it takes nothing from a
// file. An ioctl would tell too, but many seccomp filters kill for one. This avoids read(), which
// is a cancellation point.
static bool read_by_syscall(const struct ProbeGroup* group, uint64_t* sample) {
  uint64_t reply[1 + kProbeGroupTimes + kProbeMaxEvents];
  const size_t size = (kProbeGroupTimes + group->size) * sizeof reply[0];
  const int leader = atomic_load_explicit(&group->leader, memory_order_relaxed);
  const int callers_errno = errno;
  const bool is_whole =
      syscall(SYS_read, leader, reply, 0) < 0 && errno == ENOSPC &&
      syscall(SYS_read, leader, reply, sizeof reply) == (long)(size + sizeof reply[0]);
  errno = callers_errno;
  if (is_whole) probe_copy_words(sample, reply + 1, kProbeGroupTimes + group->size);
  return is_whole;
}

#ifdef PROBE_HAS_USER_READ
// A system call for a group that waits would fall into the counts of those that are on the PMU.
PROBE_INLINE bool read_from_pages(const struct ProbePlan* plan, struct ProbeGroup* group,
                                  uint64_t* sample) {
  if (group->reader.counters == NULL) return false;
  if (probe_read_directly(group, sample)) return true;
  if (probe_user_refresh(&group->reader, probe_read_ticks))
    return probe_read_directly(group, sample);
  return plan->times_waiting_groups &&
         probe_user_read_waiting(&group->reader, sample, probe_read_ticks);
}
#else
#define read_from_pages(plan, group, sample) false
#endif

void probe_let_go(struct ProbeThread* thread) {
  atomic_store(&thread->plan->is_retired, true);
  thread->plan = NULL;
  thread->depth = 0;
}

// Hardware groups come last when a region is entered and first when it is left, so that they do
// not count the system calls for the others.
bool probe_take_sample(struct ProbePlan* plan, uint64_t* sample, bool is_entering) {
  const size_t count = plan->groups_end - plan->groups;
  for (size_t i = 0; i < count; ++i) {
    struct ProbeGroup* const group = &plan->groups[is_entering ? count - 1 - i : i];
    uint64_t* const part = sample + group->first_word;
    if (read_from_pages(plan, group, part) || read_by_syscall(group, part)) continue;
    probe_plan_close(plan, kProbePlanUnreadable);
    probe_let_go(probe_self);
    return false;
  }
  return true;
}
