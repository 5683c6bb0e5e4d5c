#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "exporter/config/target_config.h"
#include "exporter/plan/bundle_plan.h"
#include "exporter/plan/counter_claims.h"
#include "exporter/plan/group_tester.h"
#include "exporter/plan/host.h"
#include "pmu/base/text.h"

namespace exporter {

// The events of one part of a plan within a group.
struct GroupMember {
  std::size_t entry = 0;
  std::size_t part = 0;
  std::vector<std::size_t> positions;  // For each of the part's counts, its index in the group.
};

struct GroupSpec {
  std::size_t domain = 0;
  std::vector<pmu::Event> events;
  std::string signature;
  std::vector<GroupMember> members;
};

inline std::vector<const GroupSpec*> AddressesOf(const std::vector<GroupSpec>& groups) {
  return pmu::Mapped(groups, [](const GroupSpec& group) { return &group; });
}

// Which groups each instance of a target gets, and where their counts go.
struct GroupLayout {
  struct Entry {
    std::shared_ptr<const BundlePlan> plan;
    std::size_t bundle = 0;  // Index into TargetConfig::bundles.
    std::size_t domain = 0;
    std::vector<std::size_t> sums;  // The entries that get its counts too.
  };

  const TargetKind* kind = &kinds::kCpus;
  double max_overhead = 0;  // The target's.
  std::vector<PmuDomain> domains;
  std::vector<Entry> entries;
  std::vector<GroupSpec> groups;
  // By source, the reported events that some plan counts.
  std::map<std::string, std::set<std::string>> reported;
  Reason user_only_reason;  // Set if this process may not count in the kernel.
  // Where a test found too few counters free, by domain. A later layout may be better there.
  std::map<std::size_t, pmu::Site> crowded_sites;

  // Whether it has Intel's top-down events, each of which BPF would have to stop the PMU to read.
  bool HasTopdown() const {
    return std::ranges::any_of(groups, [](const GroupSpec& group) {
      return std::ranges::any_of(group.events, &pmu::Event::needs_slots);
    });
  }

  // Equal for layouts of one configuration that count and report the same.
  std::string Signature() const;

  // The most series that one instance can have.
  std::size_t TimeSeriesPerInstance(bool raw_counts) const;
};

// For each of the layout's entries, whether `groups` count all of its parts. Counts of only some
// parts are of no use, as the others would read zero.
std::vector<bool> WholeEntries(const GroupLayout& layout, std::span<const GroupSpec* const> groups);

GroupLayout MakeLayout(const TargetConfig& target, const std::set<std::string>& stopped,
                       const Host& host, GroupTester& tester,
                       const CounterClaims& of_earlier_targets = {},
                       std::span<const TargetConfig> all_targets = {});

// Some of a target's bundles, by their places in TargetConfig::bundles.
class BundleChoice {
 public:
  BundleChoice() = default;  // All of them.
  explicit BundleChoice(std::vector<bool> is_chosen) : is_chosen_(std::move(is_chosen)) {}

  bool Has(std::size_t bundle) const { return is_chosen_.empty() || is_chosen_[bundle]; }

  // Whether the group counts for one of them.
  bool Needs(const GroupSpec& group, const GroupLayout& layout) const {
    return is_chosen_.empty() || std::ranges::any_of(group.members, [&](const GroupMember& member) {
             return Has(layout.entries[member.entry].bundle);
           });
  }

  // Adds each bundle that must be read with these. A group gives its delta only once, so all that
  // it counts for must take it then.
  void AddSharers(const GroupLayout& layout) {
    for (bool has_grown = !is_chosen_.empty(); std::exchange(has_grown, false);) {
      const auto add = [&](const GroupLayout::Entry& entry) {
        has_grown |= !is_chosen_[entry.bundle];
        is_chosen_[entry.bundle] = true;
      };
      for (const GroupSpec& group : layout.groups) {
        if (!Needs(group, layout)) continue;
        for (const GroupMember& member : group.members) add(layout.entries[member.entry]);
      }
    }
  }

 private:
  std::vector<bool> is_chosen_;
};

}  // namespace exporter
