#pragma once

#include <string>

namespace exporter {

// The outcome of the latest attempt to load the configuration, at the start or by a reload.
struct LastReload {
  double time = 0;    // Seconds since 1970.
  std::string error;  // Empty if it succeeded.
};

}  // namespace exporter
