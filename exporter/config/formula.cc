#include "exporter/config/formula.h"

#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "absl/strings/ascii.h"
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
  parser->DefineFun("min", Extreme<false>);
  parser->DefineFun("max", Extreme<true>);
  for (const Formula::Name& name : formula.names) parser->DefineVar(name.text, bind(name.text));
  parser->SetExpr(formula.text);
  return parser;
}

std::optional<FormulaFault> ListNames(Formula& formula) {
  static const RE2 kToken(
      R"(([A-Za-z_]\w*)( *\()?|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[-+*/(), ])");
  re2::StringPiece rest(formula.text);
  while (!rest.empty()) {
    const std::size_t offset = formula.text.size() - rest.size();
    std::string name;
    std::string call;
    if (!RE2::Consume(&rest, kToken, &name, &call)) {
      return FormulaFault{offset,
                          absl::StrCat("cannot read ", pmu::Quoted(formula.text.substr(offset)),
                                       " in formula; use counters' names, numbers, + - * / "
                                       "( ), min and max")};
    }
    if (call.empty()) {
      if (!name.empty()) formula.names.push_back({name, offset});
    } else if (name == "min" || name == "max") {
      // muparser allows no space between a function's name and its bracket.
      formula.text.replace(offset + name.size(), call.size(),
                           "(" + call.substr(0, call.size() - 1));
    } else {
      return FormulaFault{
          offset, absl::StrCat("unknown function ", pmu::Quoted(name), "; there are min and max")};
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
    return FormulaFault{text.find(','), "a comma outside min or max; write decimals with a point"};
  } catch (const mu::ParserError& error) {
    const std::size_t offset = std::min<std::size_t>(std::max(error.GetPos(), 0), text.size());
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
