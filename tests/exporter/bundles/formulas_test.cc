#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "exporter/config/yaml_reader.h"
#include "exporter/series/metric_evaluator.h"
#include "tests/support/shipped.h"

namespace exporter {
namespace {

using testing_support::FeasibilityOn;
using testing_support::Shipped;
using testing_support::ShippedBundles;
using MetricValues = std::map<std::string, std::vector<double>>;

MetricValues Derive(const BundlePlan& plan, const std::vector<std::uint64_t>& counts) {
  std::vector<double> results;
  std::vector<double> by_slot(plan.slots);
  for (std::size_t i = 0; i < counts.size(); ++i)
    by_slot[plan.counters[i].index] = static_cast<double>(counts[i]);
  MetricEvaluator(plan).Evaluate({by_slot, 2, 100, 20}, results);
  MetricValues values;
  for (std::size_t i = 0; i < results.size(); ++i) {
    values[plan.metrics[i].metric->name].push_back(results[i]);
  }
  return values;
}

void AddFormulas(const BundlePlan& plan, std::set<std::string>& formulas) {
  for (const PlannedMetric& planned : plan.metrics) {
    formulas.insert(plan.bundle->name + ": " + planned.metric->formula.text);
    std::set<std::string> inputs;
    AddInputs(planned.metric->formula, plan.terms, inputs);
    for (const auto& [name, term] : plan.terms) {
      if (inputs.contains(name))
        formulas.insert(plan.bundle->name + ": " + name + " = " + term.text);
    }
  }
}

void CheckAnswer(const Node& answer, std::set<std::string>& tested) {
  SCOPED_TRACE("line " + std::to_string(answer.line));
  const Node& given = *answer.Find("counts");
  const auto bundle = Shipped().library.Find(answer.Find("bundle")->text).value();
  for (const auto& plan :
       FeasibilityOn(bundle, answer.Find("cpu")->text, answer.Find("no_smt") == nullptr).plans) {
    std::vector<std::uint64_t> counts;
    for (const PlannedCounter& counter : plan->counters) {
      if (const Node* count = given.Find(plan->Definition(counter).name)) {
        counts.push_back(std::stoull(count->text));
      }
    }
    if (counts.size() != plan->counters.size() || counts.size() != given.entries.size()) continue;
    MetricValues values = Derive(*plan, counts);
    EXPECT_EQ(values.size(), answer.Find("metrics")->entries.size());
    for (const auto& [name, node] : answer.Find("metrics")->entries) {
      std::vector<testing::Matcher<double>> expected;
      for (const Node::Pointer& item : node->items.empty() ? std::vector{node} : node->items) {
        expected.push_back(
            testing::DoubleNear(std::stod(item->text), std::stod(item->text) * 1e-9));
      }
      EXPECT_THAT(values[name->text], testing::ElementsAreArray(expected)) << name->text;
    }
    return AddFormulas(*plan, tested);
  }
  ADD_FAILURE() << "no plan has just these counters";
}

TEST(ShippedFormulas, EachGivesAnAnswerWorkedOutBeforehand) {
  const Node::Pointer answers = testing_support::ReadTestYaml("exporter/bundles/answers.yaml");
  std::set<std::string> tested;
  for (const Node::Pointer& answer : answers->items) CheckAnswer(*answer, tested);
  std::set<std::string> shipped;
  for (const auto& bundle : ShippedBundles()) {
    for (const pmu::CpuModel& model : Shipped().catalog->models) {
      for (const bool allows_smt : {true, false}) {
        for (const auto& plan : FeasibilityOn(bundle, model.name, allows_smt).plans) {
          if (plan->problem.ok()) AddFormulas(*plan, shipped);
        }
      }
    }
  }
  for (const std::string& formula : shipped) EXPECT_TRUE(tested.contains(formula)) << formula;
}

TEST(ShippedFormulas, TopdownLevelOneSumsToOneOrIsWithheldWhateverIsCounted) {
  std::mt19937_64 random(7);
  const auto topdown = Shipped().library.Find("topdown").value();
  int plans = 0;
  int withheld = 0;
  for (const pmu::CpuModel& model : Shipped().catalog->models) {
    for (const auto& plan : FeasibilityOn(topdown, model.name).plans) {
      for (int round = 0; round < 10 && plan->problem.ok(); ++round, ++plans) {
        std::vector<std::uint64_t> counts(plan->counters.size());
        for (std::uint64_t& count : counts) count = 1 + random() % 1'000'000;
        const std::vector<double> shares = Derive(*plan, counts)["topdown_ratio"];
        if (std::ranges::count_if(shares, [](double share) { return std::isnan(share); }) == 4) {
          ++withheld;
          continue;
        }
        EXPECT_THAT(shares, testing::AllOf(testing::SizeIs(4), testing::Each(testing::Ge(0))));
        EXPECT_NEAR(std::accumulate(shares.begin(), shares.end(), 0.0), 1, 1e-12) << model.name;
      }
    }
  }
  EXPECT_EQ(plans, 350);
  EXPECT_THAT(withheld, testing::AllOf(testing::Gt(50), testing::Lt(300)));
}

}  // namespace
}  // namespace exporter
