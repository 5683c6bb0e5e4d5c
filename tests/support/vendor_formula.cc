#include "tests/support/vendor_formula.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "re2/re2.h"

namespace testing_support {
namespace {

class VendorFormula {
 public:
  VendorFormula(const std::string& text, const std::function<double(const std::string&)>& value_of)
      : rest_(text), value_of_(value_of) {}

  double Whole() {
    const double value = Conditional();
    if (!Take("$")) throw std::runtime_error("cannot read: " + std::string(rest_));
    return value;
  }

 private:
  bool Take(const std::string& pattern, std::string* text = nullptr) {
    return RE2::Consume(&rest_, RE2("\\s*(" + pattern + ")"), text);
  }

  // Both vendors write conditions as Python does.
  double Conditional() {
    const double if_true = Sum();
    if (!Take("if\\b")) return if_true;
    const bool condition = Sum() != 0;
    Take("else\\b");
    const double if_false = Conditional();
    return condition ? if_true : if_false;
  }

  double Sum() {
    double value = Product();
    for (std::string sign; Take("[-+]", &sign);) value += sign == "+" ? Product() : -Product();
    return value;
  }

  double Product() {
    double value = Operand();
    for (std::string sign; Take("[*/]", &sign);) value *= sign == "*" ? Operand() : 1 / Operand();
    return value;
  }

  double Operand() {
    std::string text;
    if (Take(R"(\d[\d.]*(?:e\d+)?)", &text)) return std::stod(text);
    if (Take(R"((?:min|max|d_ratio)?\s*\()", &text)) {
      std::vector<double> values = {Conditional()};
      while (Take(",")) values.push_back(Conditional());
      Take("\\)");
      if (text.starts_with("min")) return std::min(values.at(0), values.at(1));
      if (text.starts_with("max")) return std::max(values.at(0), values.at(1));
      return text.starts_with("d_ratio") ? values.at(0) / values.at(1) : values.at(0);
    }
    if (Take(R"(cpu@[^@]*@|[#\w.]+)", &text)) return value_of_(text);
    throw std::runtime_error("cannot read: " + std::string(rest_));
  }

  re2::StringPiece rest_;
  const std::function<double(const std::string&)>& value_of_;
};

}  // namespace

double EvaluateVendorFormula(const std::string& text,
                             const std::function<double(const std::string&)>& value_of) {
  return VendorFormula(text, value_of).Whole();
}

}  // namespace testing_support
