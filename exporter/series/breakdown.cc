#include "exporter/series/breakdown.h"

#include <algorithm>
#include <vector>

namespace exporter {

void Breakdown::Add(const std::string& name, std::uint64_t increase, bool is_fixed) {
  Part& part = parts_[name];
  part.unrecorded += increase;
  part.is_fixed |= is_fixed;
  part.is_shown |= is_fixed;
}

void Breakdown::EndReading(pmu::Nanos now, pmu::Nanos window) {
  if (!newer_since_) newer_since_ = read_at_ = now;
  if (read_at_ - *newer_since_ >= window / 2) {
    for (auto& [name, part] : parts_) part.older = std::exchange(part.newer, 0);
    older_lasted_ = read_at_ - std::exchange(*newer_since_, read_at_);
  }
  read_at_ = now;
  for (auto& [name, part] : parts_) part.newer += part.unrecorded;
  ChooseShown(older_lasted_ + now - *newer_since_);
  std::uint64_t unshown = 0;
  for (auto& [name, part] : parts_)
    (part.is_shown ? part.total : unshown) += std::exchange(part.unrecorded, 0);
  if (unshown > 0) parts_.at(kOtherCulprits).total += unshown;
  ForgetIdleParts();
}

void Breakdown::ChooseShown(pmu::Nanos recent_time) {
  std::vector<Part*> shown;
  std::vector<Part*> waiting;
  for (auto& [name, part] : parts_) {
    if (!part.is_fixed && (part.is_shown || part.recent() > 0))
      (part.is_shown ? shown : waiting).push_back(&part);
  }
  std::ranges::sort(waiting, std::greater(), &Part::recent);
  for (Part* next : waiting) {
    if (shown.size() < most_culprits_) {
      shown.push_back(next);
    } else {
      // Otherwise small culprits would keep replacing each other, each time with a new time series.
      Part*& least = *std::ranges::min_element(shown, {}, &Part::recent);
      if (next->recent() <= 2 * least->recent() || pmu::Nanos(next->recent()) < recent_time / 1000)
        return;
      std::exchange(least, next)->is_shown = false;
    }
    next->is_shown = true;
  }
}

// A few that have been shown are remembered, so that they carry on from their totals.
void Breakdown::ForgetIdleParts() {
  const bool is_crowded = parts_.size() > 64 + most_culprits_;
  std::erase_if(parts_, [&](const auto& named) {
    const Part& part = named.second;
    return !part.is_shown && part.recent() == 0 && (part.total == 0 || is_crowded);
  });
}

void Breakdown::Reset() {
  for (auto& [name, part] : parts_) part.total_at_reset = part.total;
}

}  // namespace exporter
