#pragma once

#include <algorithm>
#include <vector>

#include "pmu/base/reason.h"

namespace exporter {

using pmu::Cause;
using pmu::Reason;

// At most one reason for each cause, the gravest first, and how many instances each concerns.
class Reasons {
 public:
  struct Item {
    Reason reason;
    std::size_t instances = 0;
  };

  Reasons() = default;
  Reasons(const Reason& reason, std::size_t instances) { Add(reason, instances); }

  // A cause keeps its first message.
  void Add(const Reason& reason, std::size_t instances = 1) {
    if (reason.ok()) return;
    const auto place = std::ranges::find_if(
        items_, [&](const Item& item) { return item.reason.cause() >= reason.cause(); });
    if (place != items_.end() && place->reason.cause() == reason.cause()) {
      place->instances += instances;
    } else {
      items_.insert(place, {reason, instances});
    }
  }
  void Add(const Reasons& others) {
    for (const auto& [reason, instances] : others) Add(reason, instances);
  }
  void clear() { items_.clear(); }

  bool empty() const { return items_.empty(); }
  Reason gravest() const { return empty() ? Reason() : items_[0].reason; }
  std::size_t instances() const {
    std::size_t sum = 0;
    for (const Item& item : items_) sum += item.instances;
    return sum;
  }
  std::vector<Item>::const_iterator begin() const { return items_.begin(); }
  std::vector<Item>::const_iterator end() const { return items_.end(); }

 private:
  std::vector<Item> items_;
};

}  // namespace exporter
