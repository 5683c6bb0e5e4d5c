#pragma once

#include <deque>
#include <optional>
#include <unordered_map>

#include "exporter/bpf/charging/charge_account.h"
#include "exporter/bpf/charging/charged_times.h"
#include "exporter/count/count_source.h"
#include "exporter/count/target_health.h"
#include "exporter/series/delta_accumulator.h"

namespace exporter {

// The selected cgroups or processes of one account. It adds the increase of each one's rows to its
// series, within the target's limits.
class ChargedInstances {
 public:
  explicit ChargedInstances(ChargeAccount& account) : account_(account) {}

  // Adds an instance, whose key is that of its own row, or gives a known one other labels. Its row
  // has been charged `since` that time.
  void Add(RowKey key, std::shared_ptr<const Labels> labels, uid_t user, pmu::Nanos since);
  // Adds a row that is part of an instance.
  void AddRow(RowKey row, RowKey instance);
  // The row has no task left, or is no instance's. An instance ends with its last row.
  void EndRow(RowKey row) { ending_rows_.insert(row); }

  // From now on the instances count under this layout, of whose groups `open` are charged.
  void SetGroups(const SpecAndLayout& target, std::vector<const GroupSpec*> open, bool is_charging);
  // Ends and starts the instances that were told of.
  void Update(Sink& sink);
  // Adds what all rows have gained. `has_gap` says that the work on some CPU is missing.
  // A program that has failed gives no figures.
  void Read(bool has_gap, pmu::Nanos now);
  // Takes every instance out of its series, until the next Update.
  void Detach(pmu::Nanos now);

  // `of_groups` has, for each bundle, what keeps it from counting on any instance.
  void AddHealth(std::span<const BundleHealth> of_groups, TargetHealth& health) const;
  const SpecAndLayout& target() const { return target_; }
  bool empty() const { return instances_.empty(); }

 private:
  struct Charged {
    std::shared_ptr<const Labels> labels;
    uid_t user = 0;
    pmu::Nanos since{};
    std::size_t rows = 0;
    std::vector<std::uint64_t> gain;  // What its rows have gained that its series has yet to get.
    CulpritTimes culprits;            // The same for its pairs.
    std::unique_ptr<Admission::Seat> seat;
    std::unique_ptr<DeltaAccumulator> accumulator;  // Null while it waits to be admitted.

    void Clear() {
      std::ranges::fill(gain, 0);
      culprits.clear();
    }
  };

  struct Row {
    Charged* instance = nullptr;
    RowKey instance_key = 0;
    std::vector<std::uint64_t> last;
  };

  void TakeGain(Row& row, Words words);
  void TakePairs();
  void RemoveEndedRows(const Sink& sink);
  void Requeue(RowKey key, Charged& instance, pmu::Nanos now);
  void Feed(Charged& instance, DeltaAccumulator::ReadKind kind);
  void Dismiss(Charged& instance);

  ChargeAccount& account_;
  SpecAndLayout target_;
  std::vector<const GroupSpec*> open_;
  bool is_charging_ = false;
  std::unordered_map<RowKey, Charged> instances_;
  std::unordered_map<RowKey, Row> rows_;
  std::set<RowKey> ending_rows_;
  std::deque<RowKey> waiting_;  // The instances without an accumulator, in the order of admission.
  Reasons past_limits_;         // Why those wait.
  // When an instance last ended that may have lived between two scrapes.
  std::optional<pmu::Nanos> brief_life_at_;
  bool expects_more_ = false;
  DeltaAccumulator::Deltas deltas_;  // Kept to spare an allocation for each instance.
};

}  // namespace exporter
