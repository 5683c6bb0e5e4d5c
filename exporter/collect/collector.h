#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "exporter/collect/overrides.h"
#include "exporter/collect/target.h"
#include "exporter/config/config.h"
#include "exporter/series/snapshot.h"
#include "pmu/perf/descriptor_budget.h"

namespace exporter {

// How long all packet sources together are waited for. A commit waits less than a scrape, because
// scrapes wait for the commit before they start their own wait.
struct PacketWaits {
  std::chrono::milliseconds in_scrape{120};
  std::chrono::milliseconds in_commit{40};
};

// Keeps the groups of a configuration open, and reads them when asked. Any thread may call it.
class Collector {
 public:
  Collector(pmu::Kernel& kernel, pmu::Roots roots, std::size_t descriptor_budget)
      : kernel_(kernel, descriptor_budget), roots_(std::move(roots)) {}

  // Must come first. A bundle that stays on its target keeps its totals. A failure changes nothing.
  absl::Status Configure(std::shared_ptr<const Config> config);

  // Follows CPUs and threads as they come and go, and tries again what failed. It reads no group
  // but those that it closes.
  void Discover(std::optional<Scope> only = std::nullopt);

  // Reads the groups, unless that was done within min_interval.
  std::shared_ptr<const Snapshot> Read(TimeRange span = TimeRange::kWindow) {
    return Read(span, Now());
  }
  // For a caller that has waited in a queue since `asked_at`, by Now().
  std::shared_ptr<const Snapshot> Read(TimeRange span, pmu::Nanos asked_at);
  pmu::Nanos Now() { return kernel_.Now(); }

  // Statuses and plans, without figures. It reads nothing.
  Snapshot Describe();

  // The commands. No names means all bundles in use.
  absl::Status SetStopped(const std::vector<std::string>& names, bool is_stopped);
  absl::Status Reset(const std::vector<std::string>& names);
  absl::Status SetBundles(const std::vector<std::string>& names, const std::string& target);
  absl::StatusOr<std::set<std::string>> BundlesInUse(const std::vector<std::string>& names);

  void SetPacketWaits(PacketWaits waits);
  std::shared_ptr<const Config> config() const;
  pmu::DescriptorBudget& descriptors() { return kernel_; }
  ProbeRegistry& probes() { return probes_; }

 private:
  struct TargetUpdate {
    std::shared_ptr<Target> target;
    std::shared_ptr<const TargetSpec> orders;  // Null if they stay.
    bool is_skipped = false;
  };

  std::shared_ptr<const Host> CurrentHost();
  std::vector<std::string> SourceNames() const;
  void GiveOrders(std::shared_ptr<const Config> config, std::shared_ptr<const Host> host);
  void ReadGroups();
  Snapshot Present(TimeRange span);
  void Apply(const std::vector<TargetUpdate>& steps, std::shared_ptr<const Config> config,
             std::shared_ptr<const Host> host);

  pmu::DescriptorBudget kernel_;
  const pmu::Roots roots_;
  ProbeRegistry probes_;

  // Held through a whole change, and taken first.
  std::mutex change_mutex_;
  GroupTester tester_{kernel_};
  std::vector<std::string> source_names_;
  Overrides overrides_;

  // Changing what follows takes both mutexes, so either is enough to look at it.
  mutable std::mutex mutex_;
  std::shared_ptr<const Config> config_;
  std::shared_ptr<const Host> host_;
  std::vector<std::shared_ptr<Target>> targets_;

  // Under mutex_ alone.
  PacketWaits packet_waits_;
  std::optional<pmu::Nanos> read_at_;
  std::array<std::shared_ptr<const Snapshot>, 3> snapshots_;  // Of that reading, by TimeRange.
  // What stopped bundles last showed, by target and bundle.
  std::map<std::pair<std::string, std::string>, std::vector<Table>> last_tables_;
};

}  // namespace exporter
