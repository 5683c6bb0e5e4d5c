#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "pmu/encoding/format.h"

namespace pmu {

struct PfmEvent {
  std::uint32_t type = 0;
  Code code{};
  Modes modes = Modes::kBoth;
};

// Asks libpfm4. `forced_pmu` is libpfm4's name for another CPU than
// this one, or empty. Only the first call's value counts.
absl::StatusOr<PfmEvent> EncodeWithPfm(const std::string& name, const std::string& forced_pmu);

}  // namespace pmu
