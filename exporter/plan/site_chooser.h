#pragma once

#include <optional>

#include "exporter/plan/fitting.h"

namespace exporter {

inline constexpr pmu::Site kOwnThread = {.pid = 0};

// Chooses where a target's groups are tested. Its arguments must outlive it.
class SiteChooser {
 public:
  SiteChooser(const TargetConfig& target, const Host& host, GroupTester& tester)
      : target_(target), host_(host), tester_(tester) {}

  bool MayOpen(pmu::Modes modes, const pmu::Site& site) const;

  // The site at which tests disturb least. None if the target has no CPU in this domain.
  std::optional<pmu::Site> ForDomain(const PmuDomain& domain, bool is_hardware) const;

  // Empty if the plan cannot be tested. A sum then gets a problem, as it must have all its units.
  TestSites ForPlan(BundlePlan& plan, const PmuDomain& domain) const;

 private:
  const TargetConfig& target_;
  const Host& host_;
  GroupTester& tester_;
};

}  // namespace exporter
