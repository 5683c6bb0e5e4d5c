#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "exporter/count/count_source.h"
#include "exporter/series/snapshot.h"

namespace exporter {

// The statuses of a target's bundles and of its packet source. Each change of one is logged.
class TargetStatus {
 public:
  void UpdateBundles(const SpecAndLayout& target, std::vector<BundleHealth> bundles);
  void UpdatePacketSource(const std::string& target, const Reason& state);
  void ForgetBundles(absl::FunctionRef<bool(const std::string&)> is_removed);

  const std::vector<BundleReport>& bundles() const { return bundles_; }  // They have no tables.
  const Reason& packet_source() const { return packet_source_; }

 private:
  std::vector<BundleReport> bundles_;
  Reason packet_source_;
  std::map<std::string, std::vector<Cause>> last_logged_;  // By bundle.
};

// What to report if a group of `starved` gets no counters. It names the targets that may hold them.
Starvation ExplainStarvation(const TargetConfig& starved, const std::vector<TargetConfig>& targets,
                             const Host& host);

}  // namespace exporter
