#include "exporter/config/formula.h"

#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace exporter {
namespace {

template <bool kLargest>
double Extreme(const double* values, int count) {
  const std::span<const double> all(values, count);
  if (std::any_of(all.begin(), all.end(), [](double value) { return std::isnan(value); })) {
    return NAN;
  }
  return kLargest ? *std::max_element(all.begin(), all.end())
                  : *std::min_element(all.begin(), all.end());
}

template <typename Relation>
double Compare(double a, double b) {
  return std::isnan(a) || std::isnan(b) ? NAN : static_cast<double>(Relation()(a, b));
}

double Choose(double condition, double if_true, double if_false) {
  if (std::isnan(condition)) return NAN;
  return condition != 0 ? if_true : if_false;
}

// It has our own operators, because muparser's would let min(a / 0, 1) come out as 1.
std::unique_ptr<mu::Parser> MakeParser(const Formula& formula,
                                       const std::function<double*(const std::string&)>& bind) {
  auto parser = std::make_unique<mu::Parser>();
  parser->ClearConst();
  parser->ClearFun();
  parser->EnableBuiltInOprt(false);
  parser->DefineOprt(
      "+", [](double a, double b) { return a + b; }, mu::prADD_SUB);
  parser->DefineOprt(
      "-", [](double a, double b) { return a - b; }, mu::prADD_SUB);
  parser->DefineOprt(
      "*", [](double a, double b) { return a * b; }, mu::prMUL_DIV);
  parser->DefineOprt(
      "/", [](double a, double b) -> double { return b == 0 ? NAN : a / b; }, mu::prMUL_DIV);
  parser->DefineOprt("<", Compare<std::less<>>, mu::prCMP);
  parser->DefineOprt(">", Compare<std::greater<>>, mu::prCMP);
  parser->DefineOprt("<=", Compare<std::less_equal<>>, mu::prCMP);
  parser->DefineOprt(">=", Compare<std::greater_equal<>>, mu::prCMP);
  parser->DefineNameChars(absl::StrCat(parser->ValidNameChars(), ".").c_str());
  parser->DefineFun("if", Choose);
  parser->DefineFun("min", Extreme<false>);
  parser->DefineFun("max", Extreme<true>);
  for (const Formula::Name& name : formula.names) parser->DefineVar(name.text, bind(name.text));
  parser->SetExpr(formula.text);
  return parser;
}

// Follows a formula's brackets, to tell whether a name stands in a branch of an `if`, and whether
// comparisons are chained.
class Brackets {
 public:
  void Pass(absl::string_view token) {
    if (token.back() == '(') open_.push_back({absl::StartsWith(token, "if") ? kCondition : kOther});
    Level& level = open_.back();
    if (token[0] == '<' || token[0] == '>') ++level.comparisons;
    if (token == ",") level = {level.place == kCondition ? kBranch : level.place};
    if (token == ")" && open_.size() > 1) open_.pop_back();
  }
  bool IsInBranch() const {
    return std::any_of(open_.begin(), open_.end(),
                       [](const Level& level) { return level.place == kBranch; });
  }
  bool IsInChain() const { return open_.back().comparisons > 1; }

 private:
  enum Place { kOther, kCondition, kBranch };
  struct Level {
    Place place;
    int comparisons = 0;  // Since the bracket or its last comma.
  };
  std::vector<Level> open_ = {{kOther}};
};

std::optional<FormulaFault> ListNames(Formula& formula) {
  static const RE2 kToken(
      R"(([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)?)( *\()?|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[<>]=?|[-+*/(), ])");
  Brackets brackets;
  re2::StringPiece rest(formula.text);
  while (!rest.empty()) {
    const std::size_t offset = formula.text.size() - rest.size();
    std::string name;
    std::string call;
    if (!RE2::Consume(&rest, kToken, &name, &call)) {
      return FormulaFault{offset,
                          absl::StrCat("cannot read ", pmu::Quoted(formula.text.substr(offset)),
                                       " in formula; use counters' names, numbers, + - * / "
                                       "( ) < >, min, max and if")};
    }
    brackets.Pass(formula.text.substr(offset, formula.text.size() - rest.size() - offset));
    if (brackets.IsInChain())
      return FormulaFault{offset, "comparisons cannot be chained; write it like (a < b) * (b < c)"};
    if (call.empty()) {
      if (!name.empty()) formula.names.push_back({name, offset, brackets.IsInBranch()});
    } else if (name == "min" || name == "max" || name == "if") {
      // muparser allows no space between a function's name and its bracket.
      formula.text.replace(offset + name.size(), call.size(),
                           "(" + call.substr(0, call.size() - 1));
    } else {
      return FormulaFault{offset, absl::StrCat("unknown function ", pmu::Quoted(name),
                                               "; there are min, max and if")};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<FormulaFault> ParseFormula(const std::string& text, Formula& formula) {
  if (text.size() > kMaxFormulaBytes) {
    return FormulaFault{0, absl::StrCat("formula is longer than the limit of ", kMaxFormulaBytes,
                                        " bytes; move parts of it to terms")};
  }
  formula = {.text = text};
  std::replace_if(formula.text.begin(), formula.text.end(), absl::ascii_isspace, ' ');
  if (auto fault = ListNames(formula)) return fault;
  double anything = 1;
  try {
    int results = 0;
    MakeParser(formula, [&](const std::string&) { return &anything; })->Eval(results);
    if (results == 1) return std::nullopt;
    return FormulaFault{text.find(','),
                        "a comma outside min, max or if; write decimals with a point"};
  } catch (const mu::ParserError& error) {
    const std::size_t offset = std::min<std::size_t>(std::max(error.GetPos(), 0), text.size());
    if (error.GetToken() == "if" &&
        (error.GetCode() == mu::ecTOO_FEW_PARAMS || error.GetCode() == mu::ecTOO_MANY_PARAMS))
      return FormulaFault{offset, "if takes three values; write it like if(a > b, a, b)"};
    return FormulaFault{offset, absl::StrCat("bad formula ", pmu::Quoted(text),
                                             "; check that brackets pair up and that each operator "
                                             "stands between two values")};
  }
}

CompiledFormula::CompiledFormula(const Formula& formula,
                                 const std::function<double*(const std::string&)>& bind)
    : parser_(MakeParser(formula, bind)) {}
CompiledFormula::CompiledFormula(CompiledFormula&&) noexcept = default;
CompiledFormula::~CompiledFormula() = default;

// Cannot throw: ParseFormula has evaluated the same text.
double CompiledFormula::Evaluate() const {
  const double value = parser_->Eval();
  return std::isfinite(value) ? value : NAN;
}

}  // namespace exporter
