#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

// Returns from the enclosing function if an absl::Status or a Reason says that something is wrong.
#define PMU_RETURN_IF_ERROR(expression)                                   \
  do {                                                                    \
    if (auto pmu_error = (expression); !pmu_error.ok()) return pmu_error; \
  } while (false)
