#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "exporter/collect/host.h"
#include "exporter/collect/plan.h"
#include "exporter/collect/trials.h"
#include "exporter/config/target_config.h"

namespace exporter {

// Which groups each instance of a target gets, and where their counts go.
struct Layout {
  struct Entry {
    std::shared_ptr<const Plan> plan;
    std::size_t bundle = 0;  // Index into TargetConfig::bundles.
    std::size_t lane = 0;
  };

  // A bundle's share of a group.
  struct Member {
    std::size_t entry = 0;
    std::vector<std::size_t> sums;       // Further entries that take the same counts.
    std::vector<std::size_t> positions;  // In the group, for each of Plan::counters.
  };

  struct Group {
    std::size_t lane = 0;
    std::vector<pmu::Event> events;
    std::string signature;
    std::vector<Member> members;
  };

  Scope scope = Scope::kCpu;
  std::vector<Lane> lanes;
  std::vector<Entry> entries;
  std::vector<Group> groups;
  std::string user_only_reason;  // Set if this process may not count in the kernel.
  bool met_full_pmu = false;  // It was made while some bundle got no counters, so it may be poor.

  // Equal for layouts of one configuration that count and report the same.
  std::string Signature() const;

  // The most that one instance can have.
  std::size_t SeriesPerInstance(bool raw_counts) const;
};

Layout MakeLayout(const TargetConfig& target, const std::set<std::string>& stopped,
                  const Host& host, Trials& trials);

}  // namespace exporter
