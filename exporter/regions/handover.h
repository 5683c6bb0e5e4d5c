#pragma once

#include <optional>

#include "exporter/base/mapping.h"
#include "exporter/count/instance_groups.h"
#include "exporter/regions/heartbeat.h"
#include "exporter/regions/net_counts.h"
#include "exporter/regions/region_finder.h"
#include "exporter/regions/region_memory.h"

namespace exporter {

// One thread's groups in the hands of its probe, and the memory that the thread writes its totals
// to. It outlasts the layout that it was made under, for as long as the thread may write there.
class Handover {
 public:
  // `groups` must have some that are open, and they must be enabled.
  Handover(std::shared_ptr<InstanceGroups> groups, ProbeLink link, pmu::Nanos now);
  Handover(const Handover&) = delete;
  Handover& operator=(const Handover&) = delete;
  ~Handover();

  // For each group, the members of `layout` that it has all the events for.
  std::vector<GroupSpec> MembersUnder(const GroupLayout& layout) const;

  // The probe has copies of the descriptors, so closing the exporter's would not stop a group.
  void DisableGroup(std::size_t index) { groups_->open_groups()[index].group->Disable(); }
  void DisableGroups();
  void MarkStarved(std::size_t index) { groups_->MarkStarved(index); }

  // Why the thread does not count under this handover, if that is so.
  Reason Problem(pmu::Nanos now) const;
  // Whether the program has done something to the probe that has made it stop.
  bool IsAbandoned() const;
  // Whether it has failed, and the probe would hear of another.
  bool IsWorthRepeating(pmu::Nanos now) const;

  // Whether the stack of regions has overflowed since the last call.
  bool HasGoneTooDeep();

  RegionMemory* memory() { return memory_ ? &*memory_ : nullptr; }  // Null if it was not sent.
  NetCounts& net_counts() { return net_counts_; }
  const ProbeLink& link() const { return link_; }

 private:
  void Send();

  const std::shared_ptr<InstanceGroups> groups_;
  const ProbeLink link_;
  const pmu::Nanos sent_at_;
  std::uint32_t number_ = 0;
  std::optional<Mapping> mapping_;
  std::optional<Heartbeat> heartbeat_;  // Only if the thread is sampled.
  std::optional<RegionMemory> memory_;
  NetCounts net_counts_;
  std::uint64_t times_too_deep_ = 0;
};

}  // namespace exporter
