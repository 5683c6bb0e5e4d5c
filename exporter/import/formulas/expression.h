#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"

namespace exporter {

// A node of an imported formula. An ExpressionPool has only one of each, so equal parts of
// formulas have the same address.
struct Expression {
  enum class Kind {
    kNumber,
    kInput,    // `text` is `seconds` or the like of `host.cpus`.
    kCounter,  // `text` is its name.
    kUnits,    // The number of units over which its one operand, a counter, is summed.
    kRefusal,  // It has no value, and `text` says why. Any formula that needs it is this refusal.
    kInfix,    // `text` is + - * / or a comparison.
    kCall,     // `text` is min, max or if.
  };

  Kind kind = Kind::kNumber;
  std::string text;
  std::vector<const Expression*> operands;
  double number = 0;
  // The power with which its value grows with the length of the window: 1 for a count, and 0 for a
  // ratio or a rate.
  int power_of_time = 0;
  int depth = 1;

  bool IsNumber(double value) const { return kind == Kind::kNumber && number == value; }
  bool Is(absl::string_view operation) const { return !operands.empty() && text == operation; }
};

// Makes expressions, and folds whatever is constant. So a dead branch leaves nothing behind.
class ExpressionPool {
 public:
  const Expression* Number(double value);
  const Expression* Leaf(Expression::Kind kind, std::string text);
  const Expression* Refusal(std::string reason);
  const Expression* UnitsOf(const Expression* counter);
  // Also takes perf's | ^ & and %.
  const Expression* Infix(const std::string& sign, const Expression* left, const Expression* right);
  const Expression* Call(const std::string& function, std::vector<const Expression*> operands);

  // Cancels the factor against a constant of the product where it can.
  const Expression* Times(const Expression* expression, double factor);
  // `replace` gives each leaf's replacement, which may be the leaf itself.
  const Expression* WithLeaves(const Expression* expression,
                               absl::FunctionRef<const Expression*(const Expression*)> replace);

 private:
  struct ByContent {
    bool operator()(const Expression& a, const Expression& b) const;
  };

  const Expression* Intern(Expression expression);
  const Expression* Logic(const std::string& sign, const Expression* left, const Expression* right);
  const Expression* Cancel(const Expression* expression, double factor);

  std::set<Expression, ByContent> all_;
};

// Visits each distinct part once, operands first.
void VisitParts(const std::vector<const Expression*>& roots,
                absl::FunctionRef<void(const Expression*)> visit);

// In the syntax of a bundle. A part below the top for which `name_of` gives a name appears as that.
std::string FormulaText(const Expression& expression,
                        absl::FunctionRef<std::string(const Expression*)> name_of);

}  // namespace exporter
