#pragma once

#include <functional>
#include <string>

namespace testing_support {

// The value of a formula as intel/perfmon or Linux's pmu-events writes it. It shares no code with
// the exporter. `value_of` gives each name its value, and each call such as has_event(NAME).
double EvaluateVendorFormula(const std::string& text,
                             const std::function<double(const std::string&)>& value_of);

}  // namespace testing_support
