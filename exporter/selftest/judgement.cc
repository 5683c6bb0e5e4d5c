#include "exporter/selftest/judgement.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_format.h"
#include "exporter/series/metric_evaluator.h"

namespace exporter {

absl::string_view VerdictName(Verdict verdict) {
  static constexpr std::array kNames = {"right", "plausible", "wrong", "not_checked"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

CheckFormulas::CheckFormulas(const Check& check, BundlePlan plan)
    : check_(check), plan_(std::move(plan)) {
  auto bundle = std::make_shared<Bundle>(*plan_.bundle);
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
    result.expected = absl::StrFormat("%.4g within %g%%", values[1], check_.tolerance_percent);
  } else if (check_.least && check_.most) {
    result.expected = absl::StrFormat("%.4g to %.4g", least, most);
  } else {
    result.expected = absl::StrFormat("at %s %.4g", check_.least ? "least" : "most", values[1]);
  }
  if (std::any_of(values.begin(), values.end(), [](double value) { return std::isnan(value); })) {
    result.verdict = Verdict::kNotChecked;
    result.expected.clear();
    result.got = NAN;
    result.note = "a formula divides by zero, or has an unknown input";
    return;
  }
  result.got = values[0];
  const bool is_within = result.got >= least && result.got <= most;
  if (check_.is_known) {
    result.verdict = is_within ? Verdict::kRight : Verdict::kWrong;
  } else {
    result.verdict = is_within ? Verdict::kPlausible : Verdict::kNotChecked;
  }
  result.note = is_within || check_.is_known
                    ? ""
                    : "outside bounds that are only reasoning. Please report it";
  if (!is_within && !check_.note.empty())
    result.note += (result.note.empty() ? "" : ". ") + check_.note;
}

}  // namespace exporter
