#include "exporter/series/metric_evaluator.h"

namespace exporter {

MetricEvaluator::MetricEvaluator(const BundlePlan& plan) : plan_(plan) {
  for (const PlannedCounter& counter : plan.counters) {
    counters_.push_back(&values_[plan.Definition(counter).name]);
  }
  for (const PlannedMetric& planned : plan.metrics) {
    metrics_.push_back(Compile(planned.metric->formula));
  }
}

// Compiles the terms that the formula needs first. It does not recurse, as their chain may be long.
CompiledFormula MetricEvaluator::Compile(const Formula& formula) {
  const auto bind = [this](const std::string& name) { return &values_.at(name); };
  std::vector<const std::string*> wanted;
  const auto want_inputs = [&](const Formula& of) {
    const std::size_t before = wanted.size();
    for (const Formula::Name& name : of.names) {
      if (!values_.contains(name.text)) wanted.push_back(&name.text);
    }
    return wanted.size() > before;
  };
  want_inputs(formula);
  while (!wanted.empty()) {
    const std::string& name = *wanted.back();
    const Formula& term = plan_.terms.at(name);
    if (want_inputs(term)) continue;
    if (!values_.contains(name)) terms_.push_back({CompiledFormula(term, bind), &values_[name]});
    wanted.pop_back();
  }
  return {formula, bind};
}

void MetricEvaluator::Evaluate(const FormulaInputs& inputs, std::vector<double>& results) {
  for (std::size_t i = 0; i < counters_.size(); ++i) {
    *counters_[i] = static_cast<double>(inputs.counts[i]) * plan_.counters[i].scale;
  }
  *seconds_ = inputs.seconds;
  *packets_ = inputs.packets;
  *calls_ = inputs.calls;
  for (const CompiledTerm& term : terms_) *term.result = term.formula.Evaluate();
  for (const CompiledFormula& metric : metrics_) results.push_back(metric.Evaluate());
}

}  // namespace exporter
