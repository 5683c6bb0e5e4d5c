#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

// Returns from the enclosing function if an absl::Status or a Reason says that something is wrong.
#define PMU_RETURN_IF_ERROR(expression)                                   \
  do {                                                                    \
    if (auto pmu_error = (expression); !pmu_error.ok()) return pmu_error; \
  } while (false)

// The same for an absl::StatusOr, whose value otherwise goes to the variable that is declared.
#define PMU_ASSIGN_OR_RETURN(declaration, ...) \
  PMU_ASSIGN_THROUGH(PMU_NUMBERED(pmu_result_, __LINE__), declaration, __VA_ARGS__)
#define PMU_ASSIGN_THROUGH(result, declaration, ...) \
  auto result = (__VA_ARGS__);                       \
  if (!(result).ok()) return (result).status();      \
  declaration = *std::move(result)  // NOLINT(bugprone-macro-parentheses)
#define PMU_NUMBERED(name, number) PMU_JOINED(name, number)
#define PMU_JOINED(name, number) name##number

namespace pmu {

// The usual errors, from the pieces of their messages.
absl::Status Invalid(const auto&... text) {
  return absl::InvalidArgumentError(absl::StrCat(text...));
}
absl::Status NotFound(const auto&... text) { return absl::NotFoundError(absl::StrCat(text...)); }
absl::Status Unavailable(const auto&... text) {
  return absl::UnavailableError(absl::StrCat(text...));
}

}  // namespace pmu
