#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "exporter/count/cpu_group.h"
#include "exporter/count/group_opener.h"
#include "exporter/plan/own_groups.h"

namespace exporter {

// One target's GroupSpec on one CPU, as a part of a CpuGroup.
class GroupView : public LiveGroup {
 public:
  using LiveGroup::LiveGroup;

  virtual CpuGroup& shared() const = 0;
  // For each of the spec's events, its place in that group.
  virtual std::span<const std::size_t> positions() const = 0;
};

// Merges the groups that targets want on each CPU, so that an event is counted there only once.
// All but `readings` belongs to discovery.
class SharedGroups {
 public:
  // A round in which all targets take part says what they want, and then packs that.
  void ForgetWants() { wants_.clear(); }
  void Want(const std::string& target, std::shared_ptr<const GroupLayout> layout,
            std::vector<Instance::Placement> placements);
  void Pack(GroupTester& tester, const Host& host);

  // For a group that was wanted on that CPU.
  absl::StatusOr<std::shared_ptr<LiveGroup>> Open(const GroupSpec& spec, int cpu,
                                                  GroupOpener& opener, pmu::Nanos now);

  bool Serves(const std::string& target) const {
    return wants_.end() != std::ranges::find(wants_, target, &Wants::target);
  }
  std::size_t most_hardware_groups() const { return most_hardware_groups_; }  // On one CPU.
  std::size_t descriptors() const { return descriptors_; }
  std::set<std::string> TargetsThatTakeTurns() const;

  CpuReadings& readings() { return *readings_; }

 private:
  class View;

  struct Wants {
    std::string target;
    std::shared_ptr<const GroupLayout> layout;
    std::vector<Instance::Placement> placements;
  };

  // The packing of all CPUs on which the same groups are wanted.
  struct Packed {
    std::vector<GroupSpec> groups;
    std::map<std::string, std::size_t> homes;  // By the signature of a wanted group.
    std::size_t hardware_groups = 0;
  };

  static Packed PackOne(std::span<const GroupSpec* const> wanted, GroupTester& tester, int cpu);
  // Null if no target wants such a group there.
  const GroupSpec* HomeOf(const std::string& signature, int cpu) const;

  std::vector<Wants> wants_;
  std::map<int, std::shared_ptr<const Packed>> by_cpu_;
  std::map<std::pair<int, std::string>, std::weak_ptr<CpuGroup>> open_;  // By CPU and signature.
  std::size_t most_hardware_groups_ = 0;
  std::size_t descriptors_ = 0;
  const std::shared_ptr<CpuReadings> readings_ = std::make_shared<CpuReadings>();
};

}  // namespace exporter
