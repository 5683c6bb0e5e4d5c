#include "exporter/import/formulas/expression.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <map>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "exporter/config/formula.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using PartKind = Expression::Kind;

int PowerOfTime(const Expression& expression) {
  const std::vector<const Expression*>& operands = expression.operands;
  if (operands.empty())
    return expression.kind == PartKind::kCounter || expression.text == "seconds";
  if (expression.Is("*")) return operands[0]->power_of_time + operands[1]->power_of_time;
  if (expression.Is("/")) return operands[0]->power_of_time - operands[1]->power_of_time;
  if (expression.kind == PartKind::kUnits || expression.text[0] == '<' || expression.text[0] == '>')
    return 0;
  for (std::size_t i = expression.Is("if") ? 1 : 0; i < operands.size(); ++i) {
    if (operands[i]->kind != PartKind::kNumber) return operands[i]->power_of_time;
  }
  return 0;
}

// How tightly its text binds.
int Precedence(const Expression& expression) {
  if (expression.kind == PartKind::kNumber) return expression.number >= 0 ? 4 : 1;
  if (expression.kind != PartKind::kInfix) return 4;
  if (expression.Is("*") || expression.Is("/")) return 3;
  return expression.Is("+") || expression.Is("-") ? 2 : 1;
}

std::string NumberText(double number) {
  if (std::isnan(number)) return "(0 / 0)";
  std::array<char, 32> digits{};
  std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  RE2::Replace(&text, R"(e\+?(-?)0*)", "e\\1");
  return text;
}

}  // namespace

bool ExpressionPool::ByContent::operator()(const Expression& a, const Expression& b) const {
  const auto key = [](const Expression& of) {
    return std::tuple<PartKind, std::uint64_t, const std::vector<const Expression*>&,
                      const std::string&>(of.kind, std::bit_cast<std::uint64_t>(of.number),
                                          of.operands, of.text);
  };
  return key(a) < key(b);
}

const Expression* ExpressionPool::Intern(Expression expression) {
  constexpr int kDeepest = 400;  // The vendors' deepest has about 60 levels.
  for (const Expression* operand : expression.operands) {
    if (operand->kind == PartKind::kRefusal) return operand;
    expression.depth = std::max(expression.depth, operand->depth + 1);
  }
  constexpr int kHighestPower = 16;
  expression.power_of_time = std::clamp(PowerOfTime(expression), -kHighestPower, kHighestPower);
  if (expression.depth > kDeepest) return Refusal("its formula is nested too deeply");
  return &*all_.insert(std::move(expression)).first;
}

const Expression* ExpressionPool::Number(double value) {
  return std::isinf(value) ? Refusal("it has a number that is too large")
                           : Intern({.number = value});
}

const Expression* ExpressionPool::Leaf(PartKind kind, std::string text) {
  return Intern({kind, std::move(text)});
}

const Expression* ExpressionPool::Refusal(std::string reason) {
  return Leaf(PartKind::kRefusal, std::move(reason));
}

const Expression* ExpressionPool::UnitsOf(const Expression* counter) {
  if (counter->kind != PartKind::kCounter && counter->kind != PartKind::kRefusal)
    return Refusal("it asks for the number of units of something that is not an event");
  return Intern({PartKind::kUnits, "units", {counter}});
}

const Expression* ExpressionPool::Logic(const std::string& sign, const Expression* left,
                                        const Expression* right) {
  const Expression* yes = Number(1);
  const Expression* no = Number(0);
  const Expression* right_is_true = Call("if", {right, yes, no});
  if (sign == "|") return Call("if", {left, yes, right_is_true});
  if (sign == "&") return Call("if", {left, right_is_true, no});
  return Call("if", {left, Call("if", {right, no, yes}), right_is_true});
}

const Expression* ExpressionPool::Infix(const std::string& sign, const Expression* left,
                                        const Expression* right) {
  if (sign == "|" || sign == "&" || sign == "^") return Logic(sign, left, right);
  if (left->kind == PartKind::kNumber && right->kind == PartKind::kNumber) {
    const double value = sign == "%"
                             ? std::fmod(std::trunc(left->number), std::trunc(right->number))
                             : Compute(sign, left->number, right->number);
    // A vendor may write NaN on purpose, for a case in which the metric has no value.
    if (std::isfinite(value) || std::isunordered(left->number, right->number)) return Number(value);
    return Refusal("its constants divide by zero, or give a number that is too large");
  }
  if (sign == "%")
    return Refusal("its formula takes a remainder (%), which bundle formulas do not support");
  const bool is_product = sign == "*" || sign == "/";
  const bool is_sum = sign == "+" || sign == "-";
  if ((is_product && right->IsNumber(1)) || (is_sum && right->IsNumber(0))) return left;
  if ((sign == "*" && left->IsNumber(1)) || (sign == "+" && left->IsNumber(0))) return right;
  if (sign == "/" && right->kind == PartKind::kNumber && left->Is("*") &&
      left->operands[1] == right && !right->IsNumber(0))
    return left->operands[0];
  return Intern({PartKind::kInfix, sign, {left, right}});
}

const Expression* ExpressionPool::Call(const std::string& function,
                                       std::vector<const Expression*> operands) {
  const auto is_number = [](const Expression* one) { return one->kind == PartKind::kNumber; };
  if (function == "if" && is_number(operands[0])) return operands[operands[0]->IsNumber(0) ? 2 : 1];
  if (std::ranges::all_of(operands, is_number))
    return Number(Compute(function, operands[0]->number, operands[1]->number));
  return Intern({PartKind::kCall, function, std::move(operands)});
}

// Null if the product has no such constant.
const Expression* ExpressionPool::Cancel(const Expression* expression, double factor) {
  const auto is_near = [](double a, double b) { return std::abs(a - b) <= 1e-12 * std::abs(b); };
  const std::vector<const Expression*>& operands = expression->operands;
  if (expression->kind == PartKind::kNumber)
    return is_near(expression->number * factor, 1) ? Number(1) : nullptr;
  if (expression->Is("/") && operands[1]->kind == PartKind::kNumber &&
      is_near(operands[1]->number, factor))
    return operands[0];
  if (expression->Is("*") && operands[1]->kind == PartKind::kNumber &&
      Cancel(operands[1], factor) != nullptr)
    return operands[0];
  if (!expression->Is("*") && !expression->Is("/")) return nullptr;
  const Expression* left = Cancel(operands[0], factor);
  return left != nullptr ? Infix(expression->text, left, operands[1]) : nullptr;
}

const Expression* ExpressionPool::Times(const Expression* expression, double factor) {
  if (factor == 1) return expression;
  if (!std::isnormal(factor)) return Refusal("the scale of its unit is out of range");
  if (const Expression* cancelled = Cancel(expression, factor)) return cancelled;
  const double divisor = std::round(1 / factor);
  return factor < 1 && 1 / divisor == factor ? Infix("/", expression, Number(divisor))
                                             : Infix("*", expression, Number(factor));
}

const Expression* ExpressionPool::WithLeaves(
    const Expression* expression, absl::FunctionRef<const Expression*(const Expression*)> replace) {
  std::map<const Expression*, const Expression*> replaced;
  VisitParts({expression}, [&](const Expression* part) {
    std::vector operands = pmu::Mapped(
        part->operands, [&](const Expression* operand) { return replaced.at(operand); });
    if (part->kind == PartKind::kInfix) {
      replaced[part] = Infix(part->text, operands[0], operands[1]);
    } else if (part->kind == PartKind::kCall) {
      replaced[part] = Call(part->text, std::move(operands));
    } else {
      replaced[part] = replace(part);
    }
  });
  return replaced.at(expression);
}

void VisitParts(const std::vector<const Expression*>& roots,
                absl::FunctionRef<void(const Expression*)> visit) {
  std::set<const Expression*> seen;
  const std::function<void(const Expression*)> descend = [&](const Expression* part) {
    if (!seen.insert(part).second) return;
    std::ranges::for_each(part->operands, std::cref(descend));
    visit(part);
  };
  std::ranges::for_each(roots, std::cref(descend));
}

std::string FormulaText(const Expression& expression,
                        absl::FunctionRef<std::string(const Expression*)> name_of) {
  if (expression.kind == PartKind::kNumber) return NumberText(expression.number);
  if (expression.kind == PartKind::kUnits) return "units." + expression.operands[0]->text;
  std::vector<std::string> texts;
  for (const Expression* operand : expression.operands) {
    std::string text = name_of(operand);
    if (text.empty()) {
      // Brackets on the right keep the vendor's order of operations, and comparisons do not chain.
      const int least = std::max(2, Precedence(expression) + (texts.empty() ? 0 : 1));
      text = FormulaText(*operand, name_of);
      if (expression.kind == PartKind::kInfix && Precedence(*operand) < least)
        text = absl::StrCat("(", text, ")");
    }
    texts.push_back(std::move(text));
  }
  if (expression.kind == PartKind::kCall)
    return absl::StrCat(expression.text, "(", absl::StrJoin(texts, ", "), ")");
  return texts.empty() ? expression.text
                       : absl::StrCat(texts[0], " ", expression.text, " ", texts[1]);
}

}  // namespace exporter
