#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "exporter/import/formulas/expression.h"

namespace exporter {

// Gives the value of a name, such as `a[0]`, `#SMT_on` or `cpu@UOPS_ISSUED.ANY\,cmask\=1@`.
// `function` is empty, or one of perf's that take a name: source_count, has_event,
// strcmp_cpuid_str.
using NameLookup =
    absl::FunctionRef<const Expression*(const std::string& function, const std::string& name)>;

// Parses a formula of intel/perfmon or of Linux's pmu-events. One that is not sound is a refusal.
const Expression* ParseVendorFormula(const std::string& text, NameLookup look_up,
                                     ExpressionPool& pool);

}  // namespace exporter
