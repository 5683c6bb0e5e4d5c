#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "exporter/count/backend.h"
#include "exporter/series/snapshot.h"

namespace exporter {

// The statuses of a target's bundles and of its packet source. Each change of one is logged.
class TargetStatus {
 public:
  void UpdateBundles(const SpecAndLayout& target, const TargetHealth& health);
  void UpdatePacketSource(const std::string& target, PacketSourceStatus status);
  void ForgetBundlesOtherThan(const std::set<std::string>& names);

  const std::vector<BundleReport>& bundles() const { return bundles_; }  // They have no tables.
  const PacketSourceStatus& packet_source() const { return packet_source_; }

 private:
  std::vector<BundleReport> bundles_;
  PacketSourceStatus packet_source_;
  // By bundle: its status, and whether it only awaited its turn.
  std::map<std::string, std::pair<pmu::BundleStatus, bool>> last_logged_;
};

// What to report if a group of `starved` gets no counters. It names the targets that could be
// holding them.
Starvation ExplainStarvation(const TargetConfig& starved, const std::vector<TargetConfig>& targets,
                             const Host& host);

}  // namespace exporter
