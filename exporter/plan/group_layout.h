#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "exporter/config/target_config.h"
#include "exporter/plan/bundle_plan.h"
#include "exporter/plan/group_tester.h"
#include "exporter/plan/host.h"

namespace exporter {

// One bundle's events within a group.
struct GroupMember {
  std::size_t entry = 0;
  std::vector<std::size_t> sums;       // The entries of sums, which get these counts too.
  std::vector<std::size_t> positions;  // For each of the plan's counters, its index in the group.
};

struct GroupSpec {
  std::size_t domain = 0;
  std::vector<pmu::Event> events;
  std::string signature;
  std::vector<GroupMember> members;
};

// Which groups each instance of a target gets, and where their counts go.
struct GroupLayout {
  struct Entry {
    std::shared_ptr<const BundlePlan> plan;
    std::size_t bundle = 0;  // Index into TargetConfig::bundles.
    std::size_t domain = 0;
  };

  Scope scope = Scope::kCpu;
  std::vector<PmuDomain> domains;
  std::vector<Entry> entries;
  std::vector<GroupSpec> groups;
  std::string user_only_reason;  // Set if this process may not count in the kernel.
  bool was_pmu_full = false;     // Some bundle got no counters, so a later layout may be better.

  // Equal for layouts of one configuration that count and report the same.
  std::string Signature() const;

  // The most series that one instance can have.
  std::size_t TimeSeriesPerInstance(bool raw_counts) const;
};

GroupLayout MakeLayout(const TargetConfig& target, const std::set<std::string>& stopped,
                       const Host& host, GroupTester& tester);

}  // namespace exporter
