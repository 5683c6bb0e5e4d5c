#include <gmock/gmock.h>

#include "tests/support/catalog_tree.h"
#include "tests/support/rig.h"
#include "tests/support/shipped.h"

namespace exporter {
namespace {

using testing_support::Shipped;

TEST(ShippedBundles, GiveAllThatTheyClaimOnEachCpuWithSmtAndTheWatchdogOn) {
  SKIP_WITHOUT_TEST_DATA("events/vendor-tables");
  int counted = 0;
  for (const pmu::CpuModel& model : Shipped().catalog->models) {
    testing_support::Rig rig(testing_support::TreeOf(model));
    rig.AddThread(50, "app", 51, "w", 0);
    rig.kernel.per_tick = [](const auto& event) { return 1000 + event.config % 997; };
    for (const auto& bundle : testing_support::ShippedBundles()) {
      SCOPED_TRACE(bundle->name + " on " + model.name);
      const Feasibility claim = testing_support::FeasibilityOn(bundle, model.name);
      if (!pmu::Counts(claim.status) || claim.plans[0]->parts.empty()) continue;
      const testing_support::Scrape scrape = testing_support::CountAlone(rig, *bundle);
      EXPECT_EQ(rig.StatusBarringBounds(), pmu::StatusName(claim.status))
          << rig.Message("t", bundle->name);
      const std::string prefix = absl::StrCat("pmu_", ScopeName(bundle->scopes[0]), "_");
      for (const auto& plan : claim.plans) {
        for (const PlannedCounter& counter : plan->counters) {
          // Arm has no reference cycles, and in this tree neither has AMD.
          if (!plan->problem.ok() || counter.event.name == "ref-cycles") continue;
          if (!Suits(plan->Definition(counter).scopes, bundle->scopes[0])) continue;
          EXPECT_GT(scrape.Sum(prefix + plan->Definition(counter).name + "_total"), 0)
              << plan->Definition(counter).name;
        }
      }
      ++counted;
    }
  }
  EXPECT_GT(counted, 550);
}

}  // namespace
}  // namespace exporter
