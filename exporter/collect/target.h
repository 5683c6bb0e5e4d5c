#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "exporter/count/instance_groups.h"
#include "exporter/packets/packet_source.h"
#include "exporter/series/snapshot.h"
#include "exporter/series/table_builder.h"

namespace exporter {

// What a target is to count.
struct TargetSpec {
  TargetConfig config;
  std::set<std::string> stopped;  // Names of bundles.
  bool raw_counts = false;
  absl::Status starvation;  // The Problem of a group that gets no counters.
  RegionSetting regions;
};

// One target at work. Slow work is done in Prepare, which changes nothing that Read and Report
// use, so scrapes need to wait only for Commit.
class Target {
 public:
  struct Change {
    std::shared_ptr<const TargetSpec> orders;
    std::shared_ptr<const GroupLayout> layout;
    std::shared_ptr<PacketSource> packets;
    std::vector<std::unique_ptr<InstanceGroups>>
        meters;  // New ones; after Commit, those that are done with.
    std::vector<Instance::Id> gone;
    BundleHealth unfound;
    std::optional<pmu::Nanos> committed_at;  // Set if Commit started or ended an instance.
  };

  struct Context {
    pmu::Kernel& kernel;
    GroupTester& tester;
    const Host& host;
    bool is_new_host = false;
  };

  // Null `orders` means the same as before, which a new target does not have.
  Change Prepare(std::shared_ptr<const TargetSpec> orders, const Context& context);
  void Commit(Change& change, pmu::Kernel& kernel);
  void FinishCommit(const Change& change, Deadline deadline);

  // A reading is these three, each for all targets before the next, so that slow packet sources
  // are waited for together.
  void RequestPackets();
  void ReadCounters(pmu::Kernel& kernel);
  void FinishReading(Deadline deadline, pmu::Nanos window);

  // Logs each status that has changed.
  TargetReport Report();
  void AddFigures(TimeRange span, TargetReport& report) { tables_->Fill(ledger_, span, report); }

  void AddPlans(TargetReport& report) const {
    for (const GroupLayout::Entry& entry : layout_->entries)
      report.bundles[entry.bundle].tables.push_back({entry.plan});
  }
  void Reset(const std::set<std::string>& bundles) { ledger_.Reset(bundles); }

  const TargetSpec& orders() const { return *orders_; }

  // Drops the totals of bundles that the orders no longer name.
  void ForgetOtherBundles();

 private:
  bool IsRetryDue(pmu::Nanos now);
  std::shared_ptr<const GroupLayout> NextLayout(const TargetSpec& orders, bool is_retry,
                                                const Context& context);
  void Admit(const Change& change, FoundInstances& found) const;
  void ReadPackets(Deadline deadline);
  std::vector<BundleHealth> Survey() const;

  std::shared_ptr<const TargetSpec> orders_;
  std::shared_ptr<const GroupLayout> layout_;
  std::shared_ptr<PacketSource> packets_;
  std::map<Instance::Id, std::unique_ptr<InstanceGroups>> meters_;

  // Used by Prepare alone.
  std::unique_ptr<Finder> finder_;
  pmu::Nanos retry_at_{};
  pmu::Nanos retry_pause_{};

  // Not used by Prepare.
  SeriesStore ledger_;
  std::unique_ptr<TableBuilder> tables_;
  BundleHealth unfound_;
  PacketSourceStatus attribution_;
  pmu::Nanos read_at_{};
  std::map<std::string, pmu::BundleStatus> logged_;

  std::atomic<bool> wants_new_trials_ = false;  // Set by a scrape.
};

}  // namespace exporter
