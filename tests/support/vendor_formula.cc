#include "tests/support/vendor_formula.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace testing_support {
namespace {

// The precedence is that of tools/perf/util/expr.y, and of Python for Intel's formulas.
class VendorFormula {
 public:
  VendorFormula(const std::string& text, const std::function<double(const std::string&)>& value_of)
      : rest_(text.c_str()), value_of_(value_of) {}

  double Whole() {
    const double value = Conditional();
    if (!Take("") || *rest_ != '\0') Fail();
    return value;
  }

 private:
  [[noreturn]] void Fail() const { throw std::runtime_error(std::string("cannot read: ") + rest_); }

  bool Take(const char* token) {
    while (*rest_ == ' ') ++rest_;
    const std::size_t length = std::strlen(token);
    if (std::strncmp(rest_, token, length) != 0) return false;
    rest_ += length;
    return true;
  }

  void Expect(const char* token) {
    if (!Take(token)) Fail();
  }

  double Conditional() {
    const double if_true = Or();
    if (!Take("if ")) return if_true;
    const double condition = Or();
    Expect("else ");
    const double if_false = Conditional();
    return std::isnan(condition) ? NAN : condition != 0 ? if_true : if_false;
  }

  double Or() {
    double value = Xor();
    while (Take("|")) value = static_cast<double>(Xor() != 0 || value != 0);
    return value;
  }

  double Xor() {
    double value = Comparison();
    while (Take("^")) value = static_cast<double>((Comparison() != 0) != (value != 0));
    return value;
  }

  double Comparison() {
    const double left = Sum();
    const bool is_less = Take("<");
    if (!is_less && !Take(">")) return left;
    const bool or_equal = Take("=");
    const double right = Sum();
    if (std::isnan(left) || std::isnan(right)) return NAN;
    return static_cast<double>((is_less ? left < right : left > right) ||
                               (or_equal && left == right));
  }

  double Sum() {
    double value = Product();
    for (bool adds = false; (adds = Take("+")) || Take("-");)
      value += adds ? Product() : -Product();
    return value;
  }

  double Product() {
    double value = Operand();
    for (bool multiplies = false; (multiplies = Take("*")) || Take("/");) {
      const double other = Operand();
      value = multiplies ? value * other : other == 0 ? NAN : value / other;
    }
    return value;
  }

  double Operand() {
    if (Take("-")) return -Operand();
    if (Take("(")) {
      const double value = Conditional();
      Expect(")");
      return value;
    }
    if (std::isdigit(*rest_) != 0) {
      char* end = nullptr;
      const double number = std::strtod(rest_, &end);
      rest_ = end;
      return number;
    }
    const std::string name = Name();
    if (!Take("(")) return value_of_(name);
    if (name != "min" && name != "max" && name != "d_ratio") {
      const std::string call = name + "(" + Name() + ")";
      Expect(")");
      return value_of_(call);
    }
    const double left = Conditional();
    Expect(",");
    const double right = Conditional();
    Expect(")");
    if (name == "d_ratio") return right == 0 ? 0 : left / right;
    if (std::isnan(left) || std::isnan(right)) return NAN;
    return name == "min" ? std::min(left, right) : std::max(left, right);
  }

  // Without its backslashes.
  std::string Name() {
    std::string name;
    while (*rest_ != '\0' &&
           (std::isalnum(*rest_) != 0 || std::strchr("_.:@#[]\\", *rest_) != nullptr)) {
      if (*rest_ == '\\') ++rest_;
      name += *rest_++;
    }
    if (name.empty()) Fail();
    return name;
  }

  const char* rest_;
  const std::function<double(const std::string&)>& value_of_;
};

}  // namespace

double EvaluateVendorFormula(const std::string& text,
                             const std::function<double(const std::string&)>& value_of) {
  return VendorFormula(text, value_of).Whole();
}

}  // namespace testing_support
