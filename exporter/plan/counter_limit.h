#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "exporter/base/reasons.h"
#include "pmu/events/event.h"
#include "pmu/machine/catalog.h"

namespace exporter {

// A core PMU on which not all general counters count. KVM offers a guest every counter, although
// the host's NMI watchdog holds one. The guest's kernel hands that one out too, and it stands still
// while its group seems to run.
class CounterLimit {
 public:
  using Events = std::vector<pmu::Event>;

  // `working` is the largest group that counted right, and `offered` the largest that opened.
  // `vendor` may be null.
  CounterLimit(const pmu::Vendor* vendor, bool has_watchdog, const Events& working,
               const Events& offered);

  // Whether all of a group's events get counters that work, if no other group is there.
  bool Allows(std::span<const pmu::Event> group) const;

  // The same for groups on one CPU. They may need more counters than the kernel offers, and then
  // take turns. But any that the kernel would run together must fit in the working counters.
  bool AllowsTogether(std::span<const Events* const> groups) const;

  // "only 5 of the PMU's 6 general counters count"
  std::string Finding() const;
  static std::string Cure();

  // That of a bundle which would need the other counters.
  Reason Problem() const;

 private:
  std::size_t NeedOf(std::span<const pmu::Event> events) const;

  pmu::Vendor vendor_;
  Events of_watchdog_;  // Empty unless this kernel's own watchdog is on.
  std::size_t working_;
  std::size_t offered_;
};

}  // namespace exporter
