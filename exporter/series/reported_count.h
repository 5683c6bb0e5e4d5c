#pragma once

#include "exporter/base/reasons.h"
#include "exporter/series/totals.h"

namespace exporter {

// One count that a source reports for a series. The source's counts restart and get cleared, and
// this turns them into increases.
class ReportedCount {
 public:
  ReportedCount() = default;
  explicit ReportedCount(Cause why_unknown) : why_unknown_(why_unknown) {}

  // Returns the increase. After a break nobody knows how much of the count is new, so there is
  // none.
  std::optional<std::uint64_t> Follow(std::uint64_t count, std::uint64_t generation) {
    std::optional<std::uint64_t> increase;
    if (last_ && count >= *last_ && generation == generation_) increase = count - *last_;
    last_ = count;
    generation_ = generation;
    if (!increase) ++epoch_;
    Add(increase.value_or(0));
    return increase;
  }

  // For a source that gives the increases itself.
  void Add(std::uint64_t increase) {
    SaturatingAdd(total_, increase);
    epoch_ = std::max<std::uint64_t>(epoch_, 1);
    why_unknown_ = Cause::kNone;
    problem_ = {};
  }

  // The source did not answer this time. Its next count may still follow on from the last one.
  // `problem` is what that means for a bundle that needs the count, unless nothing is amiss.
  void Pause(Cause why, Reason problem = {}) {
    why_unknown_ = why;
    problem_ = std::move(problem);
  }
  // The same, and the next count will not follow on.
  void Break(Cause why, Reason problem = {}) {
    last_.reset();
    Pause(why, std::move(problem));
  }

  std::uint64_t total() const { return total_; }  // From the first count on.
  // Changes whenever some of the count may have been lost. Zero means that it is unknown now.
  std::uint64_t epoch() const { return is_known() ? epoch_ : 0; }
  bool is_known() const { return why_unknown_ == Cause::kNone; }
  bool was_ever_known() const { return epoch_ != 0; }
  Cause why_unknown() const { return why_unknown_; }
  const Reason& problem() const { return problem_; }

 private:
  Cause why_unknown_ = Cause::kJustStarted;
  std::uint64_t epoch_ = 0;
  std::uint64_t total_ = 0;
  std::uint64_t generation_ = 0;
  std::optional<std::uint64_t> last_;
  Reason problem_;
};

}  // namespace exporter
