#include "exporter/verdict/verdict.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

// These three are toplev's.
constexpr double kTie = 0.05;
constexpr double kLeastPossible = -0.05;
constexpr double kMostPossible = 1.05;

constexpr double kLeastSeconds = 0.1;
// A busy core has several times as many in that time. A CPU that idles has its seconds all the
// same.
constexpr double kLeastSlots = 1e8;
// Ten turns, at the slowest rotation of common kernels.
constexpr double kLeastRunningSeconds = 0.04;
constexpr double kLeastSampledSeconds = 0.005;
constexpr double kLeastCoverage = 0.05;
constexpr double kLeastWorkShare = 0.25;

constexpr double kWaitForCounts = 4;
// VPP tells its load every 10 s by default, and a new connection needs two of those.
constexpr double kWaitForDataplane = 24;

struct Doubt {
  std::string text;
  double patience = 0;
};

class TreeWalk {
 public:
  explicit TreeWalk(const Evidence& evidence) : evidence_(evidence) {}

  Verdict Run() {
    AddFirst();
    const std::vector<Share> top = ChildrenOf("");
    Doubt doubt = top.empty() ? Doubt{evidence_.why_no_tree} : DoubtOfInstance();
    if (doubt.text.empty()) doubt = DoubtOf(top);
    verdict_.declined = doubt.text;
    verdict_.patience = doubt.patience;
    if (doubt.text.empty()) Descend(top);
    return std::move(verdict_);
  }

 private:
  static void SortBySize(std::vector<Share>& shares) {
    std::ranges::stable_sort(shares, std::greater(),
                             [](const Share& one) { return std::fmin(one.value, HUGE_VAL); });
  }

  std::vector<Share> ChildrenOf(const std::string& parent) const {
    std::vector<Share> children;
    for (const Share& share : evidence_.shares) {
      if (!share.category().is_first && share.category().parent == parent)
        children.push_back(share);
    }
    return children;
  }

  bool IsOver(const Share& share) const {
    const auto is_over = [](const Share& one) { return one.value > one.planned->threshold; };
    return is_over(share) || std::ranges::any_of(ChildrenOf(share.name()), [&](const Share& child) {
             return child.category().raises_parent && is_over(child);
           });
  }

  void AddFirst() {
    for (const Share& share : evidence_.shares) {
      if (!share.category().is_first) continue;
      // The rest of such a share is the busy time.
      const bool is_trifle = evidence_.busy_seconds < kLeastSeconds * (1 - share.value);
      // Threads under one limit are known to be throttled, though not by how much each.
      const bool is_throttled = share.cause == Cause::kSharedLimit && share.name() == "throttled";
      const bool is_over = is_throttled || (!is_trifle && IsOver(share));
      verdict_.steps.push_back({share, 0, is_over});
      if (is_over) verdict_.first.push_back(share);
    }
    SortBySize(verdict_.first);
  }

  Doubt DoubtOfInstance() const {
    if (evidence_.busy_seconds < kLeastSeconds || evidence_.slots < kLeastSlots)
      return {"It ran for too short a time. A verdict takes 0.1 s on a CPU.", kWaitForCounts};
    if (evidence_.awaits_load)
      return {"The dataplane has yet to say whether this worker is idle.", kWaitForDataplane};
    if (evidence_.work_share < kLeastWorkShare) {
      return {
          "The worker is nearly idle, so its counts are those of its empty polls. Send it more "
          "traffic."};
    }
    return {};
  }

  // The largest of these cannot be named unless each of them is known.
  Doubt DoubtOf(const std::vector<Share>& siblings) const {
    for (const Share& share : siblings) {
      // The chance differences between groups that take turns even out with time.
      const bool may_even_out =
          share.cause == Cause::kImpossible && share.running < 0.995 * share.enabled;
      if (std::isnan(share.value))
        return {std::string(share.why_absent), may_even_out ? kWaitForCounts : 0};
      if (share.value < kLeastPossible || share.value > kMostPossible)
        return {
            absl::StrCat("The counts are impossible: ", share.name(), " is outside 0 to 100%.")};
    }
    for (const Share& share : siblings) {
      if (share.enabled < kLeastSeconds)
        return {"It was counted for too short a time. A verdict takes 0.1 s on a CPU.",
                kWaitForCounts};
      if (evidence_.is_sampled && share.running < kLeastSampledSeconds)
        return {"Too few of its calls were read. Count for longer, or raise max_overhead.",
                kWaitForCounts};
      if (evidence_.is_sampled) continue;
      if (share.running < kLeastCoverage * share.enabled)
        return {"The counts are too multiplexed. Count fewer bundles at a time."};
      if (share.running < kLeastRunningSeconds)
        return {"The counts are too multiplexed for so short a time. Count for longer.",
                kWaitForCounts};
    }
    return {};
  }

  // Each round takes one level, whose steps go in after their parent's.
  void Descend(std::vector<Share> siblings) {
    std::size_t place = verdict_.steps.size();
    while (!siblings.empty()) {
      const int level = static_cast<int>(verdict_.path.size()) + 1;
      std::vector<Share> over;
      for (const Share& share : siblings) {
        const auto at = verdict_.steps.begin() + static_cast<std::ptrdiff_t>(place++);
        if (verdict_.steps.insert(at, {share, level, IsOver(share)})->is_over)
          over.push_back(share);
      }
      if (over.empty()) return;
      SortBySize(over);
      const Share largest = over[0];
      std::erase_if(over, [&](const Share& other) { return largest.value - other.value >= kTie; });
      if (over.size() > 1) {
        verdict_.tied = std::move(over);
        return;
      }
      verdict_.path.push_back(largest);
      while (verdict_.steps[place - 1].share.planned != largest.planned) --place;
      siblings = ChildrenOf(largest.name());
      const Doubt doubt = DoubtOf(siblings);
      verdict_.stopped = doubt.text;
      verdict_.patience = doubt.patience;
      if (!doubt.text.empty()) return;
    }
  }

  const Evidence& evidence_;
  Verdict verdict_;
};

}  // namespace

std::string Verdict::Summary() const {
  std::vector<std::string> parts = pmu::Mapped(first, &Share::name);
  if (!tied.empty()) {
    parts.push_back("tie of " + pmu::JoinWords(pmu::Mapped(tied, &Share::name)));
  } else if (declined.empty()) {
    parts.push_back(path.empty() ? "nothing stands out" : path.back().name());
  }
  return absl::StrJoin(parts, ", then ");
}

Verdict Judge(const Evidence& evidence) { return TreeWalk(evidence).Run(); }

}  // namespace exporter
