#include "exporter/config/formula.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

namespace exporter {
namespace {

double Evaluate(const std::string& text) {
  std::map<std::string, double> values = {{"a", 12}, {"b", 3}, {"zero", 0}, {"missing", NAN}};
  Formula formula;
  EXPECT_FALSE(ParseFormula(text, formula)) << text;
  std::vector<const double*> inputs;
  inputs.reserve(formula.names.size());
  for (const Formula::Name& name : formula.names) inputs.push_back(&values.at(name.text));
  return formula.Evaluate(inputs);
}

TEST(Formula, FollowsTheRulesOfArithmetic) {
  EXPECT_EQ(Evaluate("a - b - 1"), 8);
  EXPECT_EQ(Evaluate("a / b / 2"), 2);
  EXPECT_EQ(Evaluate("a + b * 2"), 18);
  EXPECT_EQ(Evaluate("-b + (a - 2) * 1e-1"), -2);
  EXPECT_EQ(Evaluate("max (min(a, b), 1, 2)"), 3);
  EXPECT_EQ(Evaluate(" a - -b * +2 / -.5 + min(5.)"), 5);
  EXPECT_EQ(Evaluate(std::string(999, '(') + "a" + std::string(999, ')')), 12);
}

TEST(Formula, ComparesAfterItAddsAndTakesOnlyOneBranch) {
  EXPECT_EQ(Evaluate("(a > b) + (a < b) * 10 + (b >= 3) * 100 + (b <= 2) * 1000"), 101);
  EXPECT_EQ(Evaluate("a - 10 < b"), 1);
  EXPECT_EQ(Evaluate("a>-b"), 1);
  EXPECT_EQ(Evaluate("if(a > b, b > 2, b < 2) > 0"), 1);
  EXPECT_EQ(Evaluate("if (zero > 0, a / zero, b)"), 3);
  EXPECT_EQ(Evaluate("if(a, if(zero, missing, 7), missing)"), 7);
}

TEST(Formula, HasNoValueIfAnyPartHasNone) {
  for (const char* text :
       {"a / zero", "min(a / zero, 1)", "max(1, missing)", "0 * missing", "1 / (a / zero)",
        "1e308 * a", "missing > 1", "if(missing, 1, 1)", "if(1, a / zero, 1)"}) {
    EXPECT_TRUE(std::isnan(Evaluate(text))) << text;
  }
}

TEST(Formula, RefusesBadSyntax) {
  for (const char* text : {"a +",
                           "(a",
                           "a b",
                           "1,5",
                           "a = 1",
                           "a ? 1 : 2",
                           "min()",
                           "if(a, b)",
                           "if(a, b, 1, 2)",
                           "a == b",
                           "a <",
                           "a.b.c",
                           "1 < a < 2",
                           "if(a > (b) + 1 >= 2, 1, 0)",
                           "a)",
                           "",
                           "()",
                           "2a",
                           "2(a)",
                           "min(a,)",
                           "sqrt(a)",
                           "a * / b",
                           "(a, b)",
                           "1e999 * a"}) {
    Formula formula;
    EXPECT_TRUE(ParseFormula(text, formula)) << text;
  }
}

}  // namespace
}  // namespace exporter
