#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/import/formulas/translator.h"

namespace exporter {

struct ImportedBundle {
  std::string text;
  std::vector<std::string> left_out;  // Each metric that some CPU lacks, with the reason.
};

// Turns vendors' metrics into bundle files.
class Importer {
 public:
  // The bundles suit hosts with SMT on or off, or without `allows_smt` only the latter.
  Importer(std::vector<ImportCpu> cpus, bool allows_smt);

  // Takes names of metrics and of groups. Fails if a name gives nothing on any CPU, or a CPU gets
  // nothing.
  absl::StatusOr<ImportedBundle> Import(const std::vector<std::string>& names);

  // The hosts of one CPU that have the same state of SMT and range of steppings.
  struct HostKind {
    std::unique_ptr<Translator> translator;
    bool has_smt = false;
    std::string steppings;  // Empty means all.
  };

 private:
  const std::vector<ImportCpu> cpus_;
  const bool allows_smt_;
  std::vector<std::vector<HostKind>> hosts_;  // For each of cpus_.
};

}  // namespace exporter
