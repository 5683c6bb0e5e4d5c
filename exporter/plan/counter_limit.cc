#include "exporter/plan/counter_limit.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "exporter/plan/feasibility.h"

namespace exporter {
namespace {

CounterLimit::Events Joined(CounterLimit::Events events, std::span<const pmu::Event> more) {
  events.insert(events.end(), more.begin(), more.end());
  return events;
}

}  // namespace

CounterLimit::CounterLimit(const pmu::Vendor* vendor, bool has_watchdog, const Events& working,
                           const Events& offered)
    : vendor_(vendor != nullptr ? *vendor : pmu::Vendor{}),
      of_watchdog_(has_watchdog ? 1 : 0, WatchdogEvent()),
      working_(NeedOf(Joined(of_watchdog_, working))),
      offered_(NeedOf(offered)) {}

std::size_t CounterLimit::NeedOf(std::span<const pmu::Event> events) const {
  return GeneralCountersNeeded(events, vendor_);
}

bool CounterLimit::Allows(std::span<const pmu::Event> group) const {
  return NeedOf(Joined(of_watchdog_, group)) <= working_;
}

bool CounterLimit::AllowsTogether(std::span<const Events* const> groups) const {
  // The sets of groups that the kernel can run at once. One stands for all that take the same
  // number of general counters, and the same fixed ones. The watchdog may be turned off later.
  std::map<CounterUse, Events> sets = {{UseOfCounters({}, vendor_), {}},
                                       {UseOfCounters(of_watchdog_, vendor_), of_watchdog_}};
  for (const Events* group : groups) {
    for (const auto& [unused, earlier] : std::map(sets)) {
      Events together = Joined(earlier, *group);
      const CounterUse use = UseOfCounters(together, vendor_);
      if (use.general > offered_) continue;
      if (use.general > working_) return false;
      sets.try_emplace(use, std::move(together));
    }
  }
  return true;
}

std::string CounterLimit::Finding() const {
  return absl::StrCat("only ", working_, " of the PMU's ", offered_, " general counters count");
}

std::string CounterLimit::Cure() {
  return "In a KVM guest, the host's NMI watchdog holds one. To free it, run sysctl "
         "kernel.nmi_watchdog=0 on the host, and then restart the exporter";
}

Reason CounterLimit::Problem() const {
  return {Cause::kDeadCounter, Finding(),
          ", which is too few for this bundle beside those before it. ", Cure(),
          ". Or count fewer bundles"};
}

}  // namespace exporter
