#pragma once

#include <span>

#include "absl/strings/string_view.h"

namespace exporter {

struct BuiltinFile {
  absl::string_view path;  // From the root of the source tree: "config/cpus.yaml".
  absl::string_view text;
};

// The data files that the build compiles in, sorted by path.
std::span<const BuiltinFile> BuiltinFiles();

inline absl::string_view BuiltinText(absl::string_view path) {
  for (const BuiltinFile& file : BuiltinFiles()) {
    if (file.path == path) return file.text;
  }
  return {};
}

}  // namespace exporter
