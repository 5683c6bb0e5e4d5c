#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace mu {
class Parser;
}

namespace exporter {

inline constexpr std::size_t kMaxFormulaBytes = 2000;

// Arithmetic over named values: numbers, + - * / ( ), comparisons, min, max and if.
struct Formula {
  struct Name {
    std::string text;
    std::size_t offset = 0;
    bool is_in_branch = false;  // Of an `if`, so the formula may have a value without it.
  };

  std::string text;
  std::vector<Name> names;
};

struct FormulaFault {
  std::size_t offset = 0;
  std::string message;
};

// Checks the syntax and lists the names. The caller checks that the names exist.
std::optional<FormulaFault> ParseFormula(const std::string& text, Formula& formula);

// A formula bound to the places where its inputs will be.
class CompiledFormula {
 public:
  CompiledFormula(const Formula& formula, const std::function<double*(const std::string&)>& bind);
  CompiledFormula(CompiledFormula&&) noexcept;
  ~CompiledFormula();

  // NaN if an input is NaN or a divisor is zero, anywhere but in the branch of an `if` that is
  // not taken.
  double Evaluate() const;

 private:
  std::unique_ptr<mu::Parser> parser_;
};

}  // namespace exporter
