#pragma once

#include <functional>
#include <string>

namespace testing_support {

// The value of a formula as intel/perfmon or Linux's pmu-events writes it. It shares no code with
// the exporter's evaluator. `value_of` gives each name its value.
double EvaluateVendorFormula(const std::string& text,
                             const std::function<double(const std::string&)>& value_of);

}  // namespace testing_support
