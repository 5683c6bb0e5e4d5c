#pragma once

#include <map>
#include <memory>
#include <vector>

#include "exporter/count/count_source.h"
#include "exporter/count/instance_groups.h"

namespace exporter {

// What Commit has to do. For each object in `replaced`, its successor is in `started`.
struct InstanceChanges {
  std::vector<std::shared_ptr<InstanceGroups>> gone;
  std::vector<std::shared_ptr<InstanceGroups>> replaced;
  std::vector<std::shared_ptr<InstanceGroups>> started;
  std::vector<const Instance*> found;  // Those of `started` that are new.
  Reasons left_out;  // The instances that were not found, or are past the target's limits.
  Reasons gaps;
  std::size_t ended_unopened = 0;  // Threads that were found, and had ended a moment later.

  void DisableRetiring() const {
    for (const auto& groups : gone) groups->DisableUnreused();
    for (const auto& groups : replaced) groups->DisableUnreused();
  }

  bool empty() const { return gone.empty() && started.empty(); }
};

// Keeps groups open for the instances that discovery finds, within the target's limits. It is the
// slow half of a source whose instances have groups of their own.
class InstanceSet {
 public:
  // What an instance keeps when its layout or its labels change.
  enum class Reuse { kEachGroup, kAllOrNone };

  InstanceSet(pmu::Kernel& kernel, Reuse reuse) : kernel_(kernel), reuse_(reuse) {}

  // Takes what a finder found. Returns how many descriptors those within the limits would take.
  std::size_t Select(FoundInstances found, const SpecAndLayout& target);

  // Whether Update has nothing to do, because nothing has changed since the last one and no failure
  // is due to be tried again. The caller knows whether a reading has found a group lost or starved.
  bool IsAtRest(const Round& round, std::size_t descriptors) const;

  // Opens groups for those that are new or changed, as far as `descriptors` go for all of them.
  // Returns what Commit must do.
  InstanceChanges Update(const Round& round, std::size_t descriptors);
  std::vector<const Instance*> All() const;  // As of the last Update.

 private:
  struct Open {
    std::shared_ptr<InstanceGroups> groups;
    std::uint64_t found_in = 0;  // The last round that found it.
  };

  void TakeList(const SpecAndLayout& target);
  void Admit(const SpecAndLayout& target, std::size_t descriptors);
  void UpdateOne(Instance instance, std::shared_ptr<InstanceGroups>& groups, const Round& round,
                 GroupOpener& opener, InstanceChanges& changes);

  pmu::Kernel& kernel_;
  const Reuse reuse_;
  // The main threads that were lost just now, and what it means if one returns. While another
  // thread execs, /proc shows the main one as ended. And a pidfile may be missing for a while.
  struct Gone {
    pmu::Nanos at{};
    Reason reason;
  };
  std::map<Instance::Id, Gone> just_gone_;
  FoundInstances found_;
  std::size_t wanted_descriptors_ = 0;
  int tests_left_ = 0;  // In this round, for StarvedGroup.
  // These three are as of the last Update.
  std::shared_ptr<const GroupLayout> layout_;
  std::size_t descriptors_ = 0;
  bool needs_retries_ = false;  // Some group is closed, or must be reopened from time to time.
  std::uint64_t round_ = 0;
  std::map<Instance::Id, Open> open_;
};

}  // namespace exporter
