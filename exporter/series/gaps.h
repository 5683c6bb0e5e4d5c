#pragma once

#include <map>
#include <set>
#include <string>

#include "exporter/plan/bundle_health.h"
#include "pmu/perf/kernel.h"

namespace exporter {

// Work that a target's totals lack for a cause that has passed. The instances that count now do not
// show it, so it stays in the status for a fixed time. Readers change nothing here.
class Gaps {
 public:
  pmu::Nanos shown_for() const { return shown_for_; }
  void set_shown_for(pmu::Nanos time) { shown_for_ = time; }

  // Without `bundles`, all lack the work.
  void Add(const Reasons& lost, pmu::Nanos now, const std::set<std::string>& bundles = {});

  // Takes the bundles' health as it is now. A cause that has kept instances from counting becomes
  // a gap when it passes, and shows until it has been in the status for long enough.
  void Follow(const std::map<std::string, const BundleHealth*>& bundles, pmu::Nanos now);
  // For a cause that the user has removed on purpose.
  void Forget(Cause cause);

  Reasons Recent(const std::string& bundle, pmu::Nanos now) const;
  // Whether work has gone uncounted since that time.
  bool HasAfter(pmu::Nanos time) const { return last_at_ > time; }
  std::uint64_t total() const { return total_; }

 private:
  struct Loss {
    Reason reason;
    std::size_t instances = 0;
    std::set<std::string> bundles;
    pmu::Nanos since{};
  };

  void Record(const Loss& loss, pmu::Nanos now);

  pmu::Nanos shown_for_{};
  std::map<std::pair<std::string, Cause>, Loss> passed_;  // By bundle, where "" stands for all.
  std::map<Cause, Loss> standing_;
  std::set<std::string> have_counted_;  // One that has never been able to count lacks nothing.
  pmu::Nanos last_at_ = pmu::Nanos::min();
  std::uint64_t total_ = 0;
};

}  // namespace exporter
