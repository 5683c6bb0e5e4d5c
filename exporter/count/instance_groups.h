#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "exporter/count/count_source.h"
#include "exporter/count/group_opener.h"
#include "exporter/count/live_group.h"
#include "exporter/discover/finder.h"
#include "exporter/plan/bundle_health.h"
#include "exporter/plan/group_layout.h"
#include "exporter/plan/headroom.h"
#include "exporter/series/delta_accumulator.h"

namespace exporter {

// What is kept of an instance's group that was closed because it got no counters. Left open, it
// would halve the time of the groups behind it, since the kernel stops at the first that does not
// fit, and keep the rotation timer running.
class StarvedGroup {
 public:
  // The group must be disabled, or be a thread's.
  StarvedGroup(const pmu::Site& site, GroupTester& tester, const Host& host);

  // Whether the group should be opened again. A test that fails takes long, so each takes one of
  // `tests_left`, and without any the answer waits for a later round.
  bool WouldRun(const GroupSpec& spec, GroupTester& tester, const Host& host, int& tests_left);

 private:
  int CpuNow(const Host& host) const;

  const pmu::Site site_;
  HeadroomWatch headroom_;
  // The counters may have been freed between the group's last reading and the making of headroom_.
  bool needs_test_ = true;
};

// The groups that were opened for one instance under one layout, and those that failed to open.
// When the instance or the layout changes, a new object takes its place.
class InstanceGroups {
 public:
  struct OpenGroup {
    const GroupSpec* spec = nullptr;
    pmu::Site site;
    std::shared_ptr<LiveGroup> group;
    bool is_reused = false;  // It is shared with the replaced object, and is still counting.
    bool is_lost = false;    // The kernel has ended it.
  };

  // The groups that stay closed because they would get no counters, by their signatures.
  using Starved = std::map<std::string, std::shared_ptr<StarvedGroup>>;

  // Opens each group that is not starved, unless `reusable`, which may be null, has it. New groups
  // stay off until Enable.
  InstanceGroups(Instance instance, const Round& round, Starved starved,
                 const InstanceGroups* reusable, GroupOpener& opener);

  void SetHeld(bool is_held);  // As in CountSource.
  void Enable();

  // Frees the PMU's counters for the groups that replace these, without the wait of closing them.
  void DisableUnreused();

  // Reads each group of the wanted bundles with one system call, and overwrites `deltas` with the
  // results. Returns whether it has found that the kernel has dissolved one.
  bool Read(DeltaAccumulator::Deltas& deltas, const BundleChoice& wanted = {});

  // For how long the instance was on a CPU in the deltas of a Read. None if no group was read.
  std::optional<std::uint64_t> RunTimeIn(const DeltaAccumulator::Deltas& deltas) const;

  // Whether an exec has ended a thread's groups. One by another thread does, and so does that of a
  // privileged program. The kernel is asked only if `found` shows that there may have been one.
  bool HasEndedByExec(const Instance& found);

  // Whether a group's counters may soon stop at their highest value.
  bool IsTooOld(pmu::Nanos now) const;

  // Has the next round of discovery close one of the open groups. Any thread may call it.
  void MarkStarved(std::size_t index) const { open_groups_[index].group->is_starved = true; }
  // Whether one is starved or outdated, while the others can go on.
  bool HasGroupToReplace() const;
  // Those that are to stay closed in the next object. For `tests_left`, see StarvedGroup.
  Starved StillStarved(const Round& round, int& tests_left) const;

  // Whether these are all of `layout`'s groups, in its order, and no others.
  bool HasJustTheGroupsOf(const GroupLayout& layout) const;

  // Marks the bundles that cannot count here, whose groups did not open, or whose groups are lost.
  void AddProblems(std::span<BundleHealth> bundles) const;

  // Has the next round of discovery open all of the groups anew. Any thread may call it.
  void RequestReopening() { needs_reopening_ = true; }
  bool needs_reopening() const { return needs_reopening_; }

  const Instance& instance() const { return instance_; }
  const GroupLayout& layout() const { return *layout_; }
  std::span<const OpenGroup> open_groups() const { return open_groups_; }
  std::vector<const GroupSpec*> OpenSpecs() const;
  bool has_failure() const { return !failures_.empty(); }
  bool is_reused() const { return !open_groups_.empty() && open_groups_.front().is_reused; }
  bool thread_has_ended() const { return thread_has_ended_; }  // It ended before its groups opened.

 private:
  void OpenAtEachSite(const GroupSpec& spec, const InstanceGroups* reusable, GroupOpener& opener,
                      pmu::UniqueFd& cgroup, const Round& round);
  absl::StatusOr<std::shared_ptr<LiveGroup>> OpenAt(const GroupSpec& spec, const pmu::Site& site,
                                                    GroupOpener& opener, pmu::UniqueFd& cgroup,
                                                    const Round& round) const;
  std::shared_ptr<LiveGroup> FindReusable(const InstanceGroups* old, const GroupSpec& spec,
                                          const pmu::Site& site) const;

  const Instance instance_;
  const std::shared_ptr<const GroupLayout> layout_;
  const Starved starved_;
  std::vector<OpenGroup> open_groups_;
  std::vector<std::pair<const GroupSpec*, Reason>> failures_;
  std::uint64_t exec_hint_ = instance_.exec_hint;
  bool thread_has_ended_ = false;
  std::atomic<bool> needs_reopening_ = false;
};

// The Reason of a group that is lost.
Reason LostGroupProblem();

}  // namespace exporter
