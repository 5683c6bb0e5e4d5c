#pragma once

#include <string>

#include "pmu/base/unique_fd.h"

namespace exporter {

// The process_* families that Prometheus's client libraries give. One that cannot be read is
// absent.
class ProcessMetrics {
 public:
  ProcessMetrics();
  void AppendTo(std::string& text) const;

 private:
  // Kept open, since opening them costs more than reading.
  const pmu::UniqueFd memory_;
  const pmu::UniqueFd descriptors_;
  std::string start_family_;
};

}  // namespace exporter
