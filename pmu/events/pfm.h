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

// Asks libpfm4, which is loaded only now. `forced_pmu` is its name for another CPU than this one,
// or empty; the first call decides that for the process. Fails with a Problem.
absl::StatusOr<PfmEvent> EncodeWithPfm(const std::string& name, const std::string& forced_pmu);

}  // namespace pmu
