#include "exporter/config/formula.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using Operation = Formula::Operation;

Operation OperationOf(const std::string& sign) {
  constexpr std::array kSigns = {"+", "-", "*", "/", "<=", ">=", "<", ">", "min", "max", "if"};
  return static_cast<Operation>(std::ranges::find(kSigns, sign) - kSigns.begin());
}

double Apply(Operation operation, double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return NAN;
  if (operation == Operation::kAdd) return a + b;
  if (operation == Operation::kSubtract) return a - b;
  if (operation == Operation::kMultiply) return a * b;
  if (operation == Operation::kDivide) return b == 0 ? NAN : a / b;
  if (operation == Operation::kMin) return std::min(a, b);
  if (operation == Operation::kMax) return std::max(a, b);
  if (a == b) return operation == Operation::kAtMost || operation == Operation::kAtLeast;
  return (a < b) == (operation == Operation::kAtMost || operation == Operation::kLess);
}

// After a fault it sees the end of the text, so every rule returns. The limit on the text's length
// bounds the recursion.
class FormulaParser {
 public:
  explicit FormulaParser(Formula& formula) : formula_(formula), rest_(formula.text) {}

  std::optional<FormulaFault> Run() {
    Next();
    Comparison();
    if (token_ == ",") Fail("a comma outside min, max or if; write decimals with a point");
    if (!token_.empty()) FailToPair();
    return fault_;
  }

 private:
  std::string Next() {
    static const RE2 kToken(
        R"(([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)?|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[<>]=?|[-+*/(),]) *)");
    std::string passed = std::exchange(token_, "");
    while (rest_.starts_with(" ")) rest_.remove_prefix(1);
    offset_ = formula_.text.size() - rest_.size();
    if (!rest_.empty() && !RE2::Consume(&rest_, kToken, &token_)) {
      Fail(absl::StrCat(
          "cannot read ", pmu::Quoted(formula_.text.substr(offset_)),
          " in formula; use counters' names, numbers, + - * / ( ) < >, min, max and if"));
    }
    return passed;
  }

  void Fail(std::string message, std::optional<std::size_t> offset = {}) {
    if (!fault_) fault_ = {offset.value_or(offset_), std::move(message)};
    token_.clear();
    rest_ = {};
  }

  void FailToPair() {
    Fail(absl::StrCat(
        "bad formula ", pmu::Quoted(formula_.text),
        "; check that brackets pair up and that each operator stands between two values"));
  }

  bool IsAt(absl::string_view signs) const { return token_.find_first_of(signs.data()) == 0; }
  void Emit(const std::string& sign) { formula_.steps.push_back({OperationOf(sign)}); }
  void ApplyNextTo(void (FormulaParser::*right_side)()) {
    const std::string sign = Next();
    (this->*right_side)();
    Emit(sign);
  }

  void Comparison() {
    Sum();
    if (IsAt("<>")) ApplyNextTo(&FormulaParser::Sum);
    if (IsAt("<>")) Fail("comparisons cannot be chained; write it like (a < b) * (b < c)");
  }

  void Sum() {
    for (Product(); IsAt("+-");) ApplyNextTo(&FormulaParser::Product);
  }

  void Product() {
    for (Value(); IsAt("*/");) ApplyNextTo(&FormulaParser::Value);
  }

  void Value() {
    if (IsAt("+-")) {
      formula_.steps.push_back({Operation::kNumber, 0});
      return ApplyNextTo(&FormulaParser::Value);
    }
    if (token_.empty() || IsAt("*/<>),")) return FailToPair();
    const std::size_t offset = offset_;
    const std::string first = Next();
    if (first == "(") {
      Comparison();
      Close();
    } else if (double number = 0;
               !absl::ascii_isalpha(first[0]) && absl::SimpleAtod(first, &number)) {
      if (std::isinf(number)) Fail("this number is too large", offset);
      formula_.steps.push_back({Operation::kNumber, number});
    } else if (token_ == "(") {
      Call(first, offset);
    } else {
      formula_.steps.push_back({Operation::kName});
      formula_.names.push_back({first, offset, is_in_branch_});
    }
  }

  void Call(const std::string& function, std::size_t offset) {
    if (OperationOf(function) > Operation::kIf) {
      return Fail(
          absl::StrCat("unknown function ", pmu::Quoted(function), "; there are min, max and if"),
          offset);
    }
    const bool was_in_branch = is_in_branch_;
    int values = 0;
    do {
      Next();
      Comparison();
      is_in_branch_ |= function == "if";
      ++values;
      if (values == 3 || (values > 1 && function != "if")) Emit(function);
    } while (token_ == ",");
    is_in_branch_ = was_in_branch;
    if (function == "if" && values != 3 && token_ == ")")
      Fail("if takes three values; write it like if(a > b, a, b)");
    Close();
  }

  void Close() {
    if (token_ != ")") FailToPair();
    Next();
  }

  Formula& formula_;
  re2::StringPiece rest_;
  std::string token_;  // Empty at the end.
  std::size_t offset_ = 0;
  bool is_in_branch_ = false;
  std::optional<FormulaFault> fault_;
};

}  // namespace

std::optional<FormulaFault> ParseFormula(const std::string& text, Formula& formula) {
  if (text.size() > kMaxFormulaBytes) {
    return FormulaFault{0, absl::StrCat("formula is longer than the limit of ", kMaxFormulaBytes,
                                        " bytes; move parts of it to terms")};
  }
  formula = {.text = text};
  std::ranges::replace_if(formula.text, absl::ascii_isspace, ' ');
  return FormulaParser(formula).Run();
}

double Compute(const std::string& sign, double a, double b) {
  return Apply(OperationOf(sign), a, b);
}

double Formula::Evaluate(const std::vector<const double*>& inputs) const {
  absl::InlinedVector<double, 16> stack;
  const auto pop = [&] {
    const double top = stack.back();
    stack.pop_back();
    return top;
  };
  auto input = inputs.begin();
  for (const auto& [operation, number] : steps) {
    if (operation >= Operation::kNumber) {
      stack.push_back(operation == Operation::kNumber ? number : **input++);
      continue;
    }
    const double last = pop();
    if (operation != Operation::kIf) {
      stack.back() = Apply(operation, stack.back(), last);
    } else if (const double if_true = pop(); !std::isnan(stack.back())) {
      stack.back() = stack.back() != 0 ? if_true : last;
    }
  }
  return !stack.empty() && std::isfinite(stack.back()) ? stack.back() : NAN;
}

}  // namespace exporter
