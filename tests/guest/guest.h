#pragma once

#include <string>

#include "absl/strings/str_cat.h"

namespace testing_support {

// A bundle of distinct counters of one event. The emulator has few events, and takes no notice of
// these bits.
inline std::string CopiesOfInstructions(const std::string& name, int count, int first) {
  std::string text = "requires: {vendor: arm}\ncounters:\n";
  for (int i = 0; i < count; ++i) {
    absl::StrAppend(&text, "  ", name, i, ": cpu/event=0x8,config2=", first + i, "/\n");
  }
  return text;
}

}  // namespace testing_support
