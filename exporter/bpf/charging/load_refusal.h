#pragma once

#include <string>

#include "exporter/base/reasons.h"
#include "pmu/base/files.h"

namespace exporter {

// While it exists, it keeps what libbpf says on this thread of a program that fails to load.
class LoadComplaints {
 public:
  LoadComplaints();
  LoadComplaints(const LoadComplaints&) = delete;
  LoadComplaints& operator=(const LoadComplaints&) = delete;
  ~LoadComplaints();

  // The Reason of a load that has failed with this errno.
  Reason Explain(int error, const pmu::Roots& roots) const;

  // Takes one of libbpf's warnings.
  void Add(absl::string_view warning);

 private:
  std::string of_verifier_;
  std::string last_warning_;
};

}  // namespace exporter
