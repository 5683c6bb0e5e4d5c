#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace exporter {

inline constexpr std::size_t kMaxFormulaBytes = 2000;

// Arithmetic over named values: numbers, + - * / ( ), comparisons, min, max and if.
struct Formula {
  struct Name {
    std::string text;
    std::size_t offset = 0;
    bool is_in_branch = false;  // Of an `if`, so the formula may have a value without it.
  };
  enum class Operation {
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kAtMost,
    kAtLeast,
    kLess,
    kGreater,
    kMin,
    kMax,
    kIf,
    kNumber,
    kName
  };
  struct Step {
    Operation operation;
    double number = 0;
  };

  std::string text;
  std::vector<Name> names;  // One for each step of the kind kName.
  std::vector<Step> steps;  // In postfix order.

  // `inputs` has the place of each of `names`. The result is NaN if an input is NaN or a divisor is
  // zero, anywhere but in the branch of an `if` that is not taken.
  double Evaluate(const std::vector<const double*>& inputs) const;
};

struct FormulaFault {
  std::size_t offset = 0;
  std::string message;
};

// Checks the syntax and lists the names. The caller checks that the names exist.
std::optional<FormulaFault> ParseFormula(const std::string& text, Formula& formula);

// `sign` is that of an operator, or "min" or "max".
double Compute(const std::string& sign, double a, double b);

}  // namespace exporter
