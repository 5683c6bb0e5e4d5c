#include "exporter/collect/derivation.h"

namespace exporter {

Derivation::Derivation(const Plan& plan) : plan_(plan) {
  for (const PlannedCounter& counter : plan.counters) {
    counters_.push_back(&values_[plan.Definition(counter).name]);
  }
  for (const PlannedMetric& planned : plan.metrics) {
    metrics_.push_back(Compile(planned.metric->formula));
  }
}

CompiledFormula Derivation::Compile(const Formula& formula) {
  for (const Formula::Name& name : formula.names) {
    if (values_.contains(name.text)) continue;
    CompiledFormula term = Compile(plan_.terms.at(name.text));
    terms_.push_back({std::move(term), &values_[name.text]});
  }
  return {formula, [this](const std::string& name) { return &values_.at(name); }};
}

void Derivation::Evaluate(const Inputs& inputs, std::vector<double>& results) {
  for (std::size_t i = 0; i < counters_.size(); ++i) {
    *counters_[i] = static_cast<double>(inputs.counts[i]) * plan_.counters[i].scale;
  }
  *seconds_ = inputs.seconds;
  *packets_ = inputs.packets;
  *calls_ = inputs.calls;
  for (const Step& term : terms_) *term.result = term.formula.Evaluate();
  for (const CompiledFormula& metric : metrics_) results.push_back(metric.Evaluate());
}

}  // namespace exporter
