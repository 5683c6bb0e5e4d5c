#pragma once

#include <map>
#include <memory>
#include <vector>

#include "exporter/count/count_source.h"

namespace exporter {

// The Meters that a layout needs. Copies share them.
class Meters {
 public:
  using OfInstance = std::vector<std::unique_ptr<InstanceMeter>>;

  // Keeps those of these that still serve, and makes the others.
  Meters For(const Round& round, pmu::DescriptorBudget& kernel) const {
    Meters next;
    for (const SourceKind& kind : SourceKinds()) {
      if (kind.make_meter == nullptr || !round.target.layout->reported.contains(kind.events.source))
        continue;
      const auto old = by_kind_.find(&kind);
      const bool serves = old != by_kind_.end() && !(round.is_retry && old->second->has_failed());
      next.by_kind_[&kind] = serves ? old->second : kind.make_meter(round, kernel);
    }
    return next;
  }

  void Refresh(pmu::Nanos now) const {
    for (const auto& [kind, meter] : by_kind_) meter->Refresh(now);
  }

  OfInstance Start(const Instance& instance, DeltaAccumulator& counts) const {
    return pmu::Mapped(by_kind_,
                       [&](const auto& one) { return one.second->Start(instance, counts); });
  }

  bool AccountForTime() const {
    return std::ranges::any_of(by_kind_,
                               [](const auto& one) { return one.second->accounts_for_time(); });
  }

  bool empty() const { return by_kind_.empty(); }
  bool operator==(const Meters&) const = default;

 private:
  std::map<const SourceKind*, std::shared_ptr<Meter>> by_kind_;
};

}  // namespace exporter
