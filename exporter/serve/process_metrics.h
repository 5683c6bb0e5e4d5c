#pragma once

#include <string>

#include "exporter/serve/text_format.h"
#include "pmu/base/unique_fd.h"

namespace exporter {

// The process_* families of Prometheus's client libraries. One that cannot be read is absent.
class ProcessMetrics {
 public:
  ProcessMetrics();
  void AppendTo(std::string& text) const;

 private:
  // Kept open, since opening them costs more than reading.
  const pmu::UniqueFd memory_;
  const pmu::UniqueFd descriptors_;
  std::string start_family_;
  const LoneSeries cpu_seconds_{"process_cpu_seconds_total",
                                "CPU time of the exporter, user and system."};
  const LoneSeries virtual_bytes_{"process_virtual_memory_bytes", "Address space in use."};
  const LoneSeries max_virtual_bytes_{"process_virtual_memory_max_bytes",
                                      "The limit on address space."};
  const LoneSeries resident_bytes_{"process_resident_memory_bytes", "Resident memory."};
  const LoneSeries open_descriptors_{"process_open_fds", "Open file descriptors."};
  const LoneSeries max_descriptors_{"process_max_fds", "The limit on open file descriptors."};
};

}  // namespace exporter
