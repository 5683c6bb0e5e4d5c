#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "exporter/plan/bundle_plan.h"

namespace exporter {

enum class CheckVerdict {
  kRight,       // A known count came out.
  kPlausible,   // A value lay within bounds that are only reasoning.
  kWrong,       // A known count did not come out.
  kNotChecked,  // It could not run, or it missed bounds that are only reasoning.
};

absl::string_view VerdictName(CheckVerdict verdict);

struct CheckResult {
  std::string bundle;
  std::string check;  // Empty if the result is for the whole bundle.
  std::string core_type;
  std::string workload;
  CheckVerdict verdict = CheckVerdict::kNotChecked;
  std::string expected;
  double got = NAN;
  std::string note;

  bool HasMissedItsBounds() const {
    return verdict == CheckVerdict::kNotChecked && !std::isnan(got);
  }
};

// A check's formulas over the counters and terms of a plan.
class CheckFormulas {
 public:
  CheckFormulas(const Check& check, BundlePlan plan);

  // Whether the plan has all of the counters that they need.
  bool AreComputable() const { return plan_.metrics.size() == plan_.bundle->metrics.size(); }

  double Value(const NamedValues& inputs) const;

  // Fills in the verdict, what was expected and got, and any note.
  void Judge(const NamedValues& inputs, CheckResult& result) const;

 private:
  std::string WhyInconclusive(const std::vector<double>& values) const;

  const Check& check_;
  BundlePlan plan_;  // Its metrics are the check's value, and then its bounds.
};

}  // namespace exporter
