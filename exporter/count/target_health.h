#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "exporter/plan/bundle_health.h"
#include "exporter/plan/group_layout.h"

namespace exporter {

// The health of each of a target's bundles, which its sources add up instance by instance.
class TargetHealth {
 public:
  explicit TargetHealth(std::size_t bundles = 0) : bundles_(bundles), instance_(bundles) {}

  // Instances that are missing for every bundle. A reason for none of them says why the target has
  // no instance, and is told only if that is so.
  void AddLeftOut(const Reasons& left_out) { left_out_.Add(left_out); }

  // Where the caller marks the health of each bundle on one instance, before it calls AddInstance.
  std::span<BundleHealth> instance() { return instance_; }
  void AddInstance() {
    for (std::size_t i = 0; i < instance_.size(); ++i)
      bundles_[i].Add(std::exchange(instance_[i], {}));
  }

  // The lack of instances is no problem while more are expected.
  void ExpectMoreInstances() { expects_more_ = true; }

  BundleHealth Of(std::size_t bundle, const GroupLayout& layout) const {
    BundleHealth health = bundles_[bundle];
    if (health.counting == 0 && health.missing == 0) {
      // No instance has tried this bundle. If its plans rule out counting anywhere, that is
      // reported rather than the lack of instances.
      bool could_count = false;
      for (const GroupLayout::Entry& entry : layout.entries) {
        if (entry.bundle != bundle) continue;
        if (entry.plan->problem.cause() == Cause::kStopped)
          return {.problems = {entry.plan->problem, 0}};
        health.problems.Add(entry.plan->problem, 0);
        could_count |= entry.plan->problem.ok();
      }
      if (could_count) health.problems.clear();
    }
    const bool lacks_instances = health.counting == 0 && !expects_more_;
    for (const auto& [reason, instances] : left_out_) {
      const bool is_news = health.problems.empty() || reason.cause() != Cause::kNothingSelected;
      if (instances > 0 || (lacks_instances && is_news)) health.problems.Add(reason, instances);
      health.missing += instances;
    }
    return health;
  }

  std::string method;  // For cgroups: bpf or events.
  // For graph nodes, of which each packet passes several: how many packets have entered the graph.
  std::optional<std::uint64_t> received_packets;
  // For BPF: the context switches that its hook did not see.
  std::optional<std::uint64_t> missed_switches;

 private:
  std::vector<BundleHealth> bundles_;
  std::vector<BundleHealth> instance_;
  Reasons left_out_;
  bool expects_more_ = false;
};

}  // namespace exporter
