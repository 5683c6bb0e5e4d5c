#include "exporter/series/metric_evaluator.h"

#include "pmu/base/text.h"

namespace exporter {

MetricEvaluator::MetricEvaluator(const BundlePlan& plan) : plan_(plan) {
  for (const PlannedMetric& planned : plan.metrics)
    metrics_.push_back(Bind(planned.metric->formula, ValuesOf(planned.part)));
  AddGuards();
}

void MetricEvaluator::AddGuards() {
  const auto counters_of = [&](const Formula& formula) {
    std::set<std::string> names;
    AddInputs(formula, plan_.terms, names);
    std::erase_if(names, [&](const std::string& name) {
      return plan_.terms.contains(name) || IsBuiltinInput(name);
    });
    return names;
  };
  if (plan_.bundle->bounds.empty()) return;
  const std::vector of_metrics = pmu::Mapped(
      plan_.metrics, [&](const PlannedMetric& one) { return counters_of(one.metric->formula); });
  for (const auto& [sentence, formula] : plan_.bundle->bounds) {
    const std::set<std::string> of_bound = counters_of(formula);
    for (std::size_t i = 0; i < of_metrics.size(); ++i) {
      if (!std::ranges::includes(of_metrics[i], of_bound)) continue;
      const Part part = plan_.metrics[i].part;
      Guard& guard = guards_[{&sentence, part}];
      if (guard.metrics.empty()) guard.holds = Bind(formula, ValuesOf(part));
      guard.metrics.push_back(i);
    }
  }
}

NamedValues& MetricEvaluator::ValuesOf(Part part) {
  const auto [known, is_new] = values_.try_emplace(part, plan_.host_values);
  NamedValues& values = known->second;
  if (!is_new) return values;
  const auto bind = [&](const PlannedCounter& counter, std::size_t slot) {
    counts_.push_back({slot, counter.scale, &values[plan_.Definition(counter).name]});
  };
  for (const PlannedCounter& counter : plan_.counters) {
    if (!part || counter.event.IsReported()) bind(counter, counter.index);
  }
  if (part) {
    for (const PlannedCount& count : plan_.parts[*part])
      bind(plan_.counters[count.counter], count.slot);
  }
  other_inputs_.insert(other_inputs_.end(), {{&FormulaInputs::seconds, &values["seconds"]},
                                             {&FormulaInputs::packets, &values["packets"]},
                                             {&FormulaInputs::calls, &values["calls"]}});
  return values;
}

// Binds the terms that the formula needs first. It does not recurse, as their chain may be long.
MetricEvaluator::BoundFormula MetricEvaluator::Bind(const Formula& formula, NamedValues& values) {
  const auto bind = [&](const Formula& one) {
    BoundFormula bound{&one};
    for (const Formula::Name& name : one.names)
      bound.inputs.push_back(&values.try_emplace(name.text, NAN).first->second);
    return bound;
  };
  std::vector<const std::string*> wanted;
  const auto want_terms = [&](const Formula& of) {
    const std::size_t before = wanted.size();
    for (const Formula::Name& name : of.names) {
      if (!values.contains(name.text) && plan_.terms.contains(name.text))
        wanted.push_back(&name.text);
    }
    return wanted.size() > before;
  };
  want_terms(formula);
  while (!wanted.empty()) {
    const std::string& name = *wanted.back();
    const Formula& term = plan_.terms.at(name);
    if (want_terms(term)) continue;
    if (!values.contains(name)) terms_.emplace_back(bind(term)).result = &values[name];
    wanted.pop_back();
  }
  return bind(formula);
}

void MetricEvaluator::Evaluate(const FormulaInputs& inputs, std::vector<double>& results) {
  for (const CountInput& count : counts_) *count.value = inputs.counts[count.slot] * count.scale;
  for (const auto& [field, value] : other_inputs_) *value = inputs.*field;
  EvaluateFormulas(results);
}

std::vector<double> MetricEvaluator::Evaluate(const NamedValues& inputs) {
  for (auto& [part, values] : values_) {
    for (auto& [name, value] : values) {
      const NamedValues& source = inputs.contains(name) ? inputs : plan_.host_values;
      value = source.contains(name) ? source.at(name) : NAN;
    }
  }
  std::vector<double> results;
  EvaluateFormulas(results);
  return results;
}

void MetricEvaluator::EvaluateFormulas(std::vector<double>& results) {
  for (const BoundFormula& term : terms_) *term.result = term.formula->Evaluate(term.inputs);
  broken_.assign(metrics_.size(), nullptr);
  for (const auto& [key, guard] : guards_) {
    if (guard.holds.formula->Evaluate(guard.holds.inputs) != 0) continue;
    for (const std::size_t metric : guard.metrics) {
      if (broken_[metric] == nullptr) broken_[metric] = key.first;
    }
  }
  for (std::size_t i = 0; i < metrics_.size(); ++i) {
    const BoundFormula& metric = metrics_[i];
    results.push_back(broken_[i] == nullptr ? metric.formula->Evaluate(metric.inputs) : NAN);
  }
}

}  // namespace exporter
