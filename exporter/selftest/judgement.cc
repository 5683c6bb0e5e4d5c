#include "exporter/selftest/judgement.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "exporter/series/metric_evaluator.h"

namespace exporter {

absl::string_view VerdictName(CheckVerdict verdict) {
  static constexpr std::array kNames = {"right", "plausible", "wrong", "not_checked"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

CheckFormulas::CheckFormulas(const Check& check, BundlePlan plan)
    : check_(check), plan_(std::move(plan)) {
  auto bundle = std::make_shared<Bundle>(*plan_.bundle);
  bundle->bounds.clear();  // A check is to find impossible counts wrong, and so must see them.
  bundle->metrics = {{.formula = check.value}};
  for (const std::optional<Formula>* bound : {&check.equals, &check.least, &check.most}) {
    if (bound->has_value()) bundle->metrics.push_back({.formula = bound->value_or(Formula{})});
  }
  plan_.bundle = std::move(bundle);
  plan_.ChooseMetrics();
}

double CheckFormulas::Value(const NamedValues& inputs) const {
  return MetricEvaluator(plan_).Evaluate(inputs)[0];
}

void CheckFormulas::Judge(const NamedValues& inputs, CheckResult& result) const {
  const std::vector<double> values = MetricEvaluator(plan_).Evaluate(inputs);
  double least = check_.least ? values[1] : -HUGE_VAL;
  double most = check_.most ? values.back() : HUGE_VAL;
  if (check_.equals) {
    const double margin = std::abs(values[1]) * check_.tolerance_percent / 100;
    least = values[1] - margin;
    most = values[1] + margin;
    result.expected = absl::StrFormat("%.7g within %g%%", values[1], check_.tolerance_percent);
  } else if (check_.least && check_.most) {
    result.expected = absl::StrFormat("%.7g to %.7g", least, most);
  } else {
    result.expected = absl::StrFormat("at %s %.7g", check_.least ? "least" : "most", values[1]);
  }
  if (std::string why = WhyInconclusive(values); !why.empty()) {
    result.verdict = CheckVerdict::kNotChecked;
    result.expected.clear();
    result.got = NAN;
    result.note = std::move(why);
    return;
  }
  result.got = values[0];
  if (result.got >= least && result.got <= most) {
    result.verdict = check_.is_least_known ? CheckVerdict::kRight : CheckVerdict::kPlausible;
    result.note.clear();
    return;
  }
  const bool is_known = result.got < least ? check_.is_least_known : check_.is_most_known;
  result.verdict = is_known ? CheckVerdict::kWrong : CheckVerdict::kNotChecked;
  result.note = is_known ? check_.note
                         : absl::StrCat(
                               "outside the expected bounds, which are estimates that no real PMU "
                               "has confirmed. Please report this result",
                               check_.note.empty() ? "" : ". ", check_.note);
}

// Dead counters agree with each other, so a match of nothing with nothing shows nothing.
std::string CheckFormulas::WhyInconclusive(const std::vector<double>& values) const {
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); }))
    return "a formula divides by zero, or has an unknown input";
  const bool is_all_zero = std::ranges::all_of(values, [](double value) { return value == 0; });
  return is_all_zero && !plan_.bundle->metrics.back().formula.names.empty()
             ? "the measured and the expected value are both zero, which proves nothing"
             : "";
}

}  // namespace exporter
