#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "exporter/plan/bundle_plan.h"

namespace exporter {

// The deltas over one time range, which formulas take as inputs. NaN means unknown.
struct FormulaInputs {
  std::span<const std::uint64_t> counts;  // One for each of BundlePlan::counters.
  double seconds = NAN;
  double packets = NAN;
  double calls = NAN;
};

// A plan's formulas, compiled. The plan must outlive it.
class MetricEvaluator {
 public:
  explicit MetricEvaluator(const BundlePlan& plan);
  MetricEvaluator(const MetricEvaluator&) = delete;
  MetricEvaluator& operator=(const MetricEvaluator&) = delete;

  // Appends a value for each of BundlePlan::metrics, or NaN for one that is to be left out.
  void Evaluate(const FormulaInputs& inputs, std::vector<double>& results);

 private:
  struct CompiledTerm {
    CompiledFormula formula;
    double* result;
  };

  CompiledFormula Compile(const Formula& formula);

  const BundlePlan& plan_;
  std::map<std::string, double> values_;  // Formulas point into it.
  std::vector<double*> counters_;
  double* seconds_ = &values_["seconds"];
  double* packets_ = &values_["packets"];
  double* calls_ = &values_["calls"];
  std::vector<CompiledTerm> terms_;  // Each comes after the terms that it uses.
  std::vector<CompiledFormula> metrics_;
};

}  // namespace exporter
