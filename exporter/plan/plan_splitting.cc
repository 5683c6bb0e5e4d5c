#include <algorithm>
#include <set>

#include "exporter/plan/fitting.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

using CounterSet = std::set<std::size_t>;  // Indices into BundlePlan::counters.

bool HasAll(const CounterSet& part, const CounterSet& wanted) {
  return std::includes(part.begin(), part.end(), wanted.begin(), wanted.end());
}

class PlanSplitter {
 public:
  PlanSplitter(BundlePlan& plan, const FitTest& fits) : plan_(plan), fits_(fits) {}

  void Run() {
    const std::vector of_metrics = pmu::Mapped(plan_.metrics, [&](const PlannedMetric& planned) {
      return CountersOf(planned.metric->formula);
    });
    for (const CounterSet& counters : LargestFirst(of_metrics)) Place(counters);
    // A formula that is too large still gains from having each of its terms in one part.
    const std::vector of_terms =
        pmu::Mapped(plan_.terms, [&](const auto& entry) { return CountersOf(entry.second); });
    for (const CounterSet& counters : LargestFirst(of_terms)) Place(Unplaced(counters));
    for (std::size_t counter = 0; counter < plan_.counters.size(); ++counter) {
      if (!plan_.counters[counter].event.IsReported())
        Place(Unplaced({counter}), /*must_fit=*/true);
    }

    plan_.SetParts(parts_);
    for (std::size_t i = 0; i < of_metrics.size(); ++i) {
      const auto home = std::ranges::find_if(
          parts_, [&](const CounterSet& part) { return HasAll(part, of_metrics[i]); });
      if (home != parts_.end()) plan_.metrics[i].part = home - parts_.begin();
    }
  }

 private:
  static std::vector<CounterSet> LargestFirst(std::vector<CounterSet> sets) {
    std::ranges::stable_sort(sets,
                             [](const auto& a, const auto& b) { return a.size() > b.size(); });
    return sets;
  }

  CounterSet CountersOf(const Formula& formula) const {
    std::set<std::string> inputs;
    AddInputs(formula, plan_.terms, inputs);
    CounterSet counters;
    for (std::size_t i = 0; i < plan_.counters.size(); ++i) {
      const PlannedCounter& counter = plan_.counters[i];
      if (!counter.event.IsReported() && inputs.contains(plan_.Definition(counter).name))
        counters.insert(i);
    }
    return counters;
  }

  CounterSet Unplaced(CounterSet counters) const {
    for (const CounterSet& part : parts_)
      std::erase_if(counters, [&](std::size_t one) { return part.contains(one); });
    return counters;
  }

  bool Fits(const CounterSet& counters) const {
    const std::vector planned =
        pmu::Mapped(counters, [&](const std::size_t counter) { return plan_.counters[counter]; });
    return fits_(planned);
  }

  // Adds the counters to the part that lacks the fewest of them and has room, or else to a new one.
  void Place(const CounterSet& counters, bool must_fit = false) {
    if (counters.empty() || !(must_fit || Fits(counters))) return;
    std::multimap<std::size_t, std::size_t> by_lack;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      by_lack.emplace(std::ranges::count_if(
                          counters, [&](std::size_t one) { return !parts_[i].contains(one); }),
                      i);
    }
    for (const auto& [lack, i] : by_lack) {
      CounterSet joined = parts_[i];
      joined.insert(counters.begin(), counters.end());
      if (lack > 0 && !Fits(joined)) continue;
      parts_[i] = std::move(joined);
      return;
    }
    parts_.push_back(counters);
  }

  BundlePlan& plan_;
  const FitTest& fits_;
  std::vector<CounterSet> parts_;
};

}  // namespace

void SplitPlan(BundlePlan& plan, const FitTest& fits) { PlanSplitter(plan, fits).Run(); }

}  // namespace exporter
