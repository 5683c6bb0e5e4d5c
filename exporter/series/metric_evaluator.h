#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "exporter/plan/bundle_plan.h"

namespace exporter {

// The deltas over one time range, which formulas take as inputs. NaN means unknown.
struct FormulaInputs {
  std::span<const double> counts;  // By PlannedCount::slot, before their scale.
  double seconds = NAN;
  double packets = NAN;
  double calls = NAN;
};

// A plan's formulas, bound to their inputs. The plan must outlive it.
class MetricEvaluator {
 public:
  explicit MetricEvaluator(const BundlePlan& plan);
  MetricEvaluator(const MetricEvaluator&) = delete;
  MetricEvaluator& operator=(const MetricEvaluator&) = delete;

  // Appends a value for each of BundlePlan::metrics, or NaN for one that is to be left out.
  void Evaluate(const FormulaInputs& inputs, std::vector<double>& results);

  // The same for inputs by name, with counts after their scale. Any that is not given is unknown,
  // except the host's values.
  std::vector<double> Evaluate(const NamedValues& inputs);

  // After Evaluate: the sentence of the bundle's bound for which that metric was withheld, or null.
  const std::string* BrokenBound(std::size_t metric) const { return broken_[metric]; }

 private:
  using Part = std::optional<std::size_t>;  // As PlannedMetric::part.

  struct CountInput {
    std::size_t slot;
    double scale;
    double* value;
  };
  struct BoundFormula {
    const Formula* formula;
    std::vector<const double*> inputs;
    double* result = nullptr;  // For a term.
  };

  // One of the bundle's bounds on the counts of one part, and the metrics that rest on it.
  struct Guard {
    BoundFormula holds;
    std::vector<std::size_t> metrics;
  };

  void AddGuards();
  NamedValues& ValuesOf(Part part);
  BoundFormula Bind(const Formula& formula, NamedValues& values);
  void EvaluateFormulas(std::vector<double>& results);

  const BundlePlan& plan_;
  // Each part has counts and terms of its own. Formulas point into these.
  std::map<Part, NamedValues> values_;
  std::vector<CountInput> counts_;
  std::vector<std::pair<double FormulaInputs::*, double*>> other_inputs_;
  std::vector<BoundFormula> terms_;  // Each comes after the terms that it uses.
  std::vector<BoundFormula> metrics_;
  std::map<std::pair<const std::string*, Part>, Guard> guards_;
  std::vector<const std::string*> broken_;  // By metric.
};

}  // namespace exporter
