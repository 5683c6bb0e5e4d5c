#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "exporter/collect/plan.h"

namespace exporter {

// The increases over a span of time that formulas see. NaN means unknown.
struct Inputs {
  std::span<const std::uint64_t> counts;  // One for each of Plan::counters.
  double seconds = NAN;
  double packets = NAN;
  double calls = NAN;
};

// A plan's formulas, compiled. The plan must outlive it.
class Derivation {
 public:
  explicit Derivation(const Plan& plan);
  Derivation(const Derivation&) = delete;
  Derivation& operator=(const Derivation&) = delete;

  // Appends a value for each of Plan::metrics, NaN for one that is to be left out.
  void Evaluate(const Inputs& inputs, std::vector<double>& results);

 private:
  struct Step {
    CompiledFormula formula;
    double* result;
  };

  CompiledFormula Compile(const Formula& formula);

  const Plan& plan_;
  std::map<std::string, double> values_;  // Formulas point into it.
  std::vector<double*> counters_;
  double* seconds_ = &values_["seconds"];
  double* packets_ = &values_["packets"];
  double* calls_ = &values_["calls"];
  std::vector<Step> terms_;  // Each after those that it uses.
  std::vector<CompiledFormula> metrics_;
};

}  // namespace exporter
