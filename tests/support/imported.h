#pragma once

#include "exporter/import/importer.h"
#include "tests/support/shipped.h"

namespace testing_support {

// `tables` is a folder of the test data.
inline std::vector<exporter::ImportCpu> ImportCpusOf(const std::string& cpu,
                                                     const std::string& tables) {
  return exporter::ReadImportCpus(*Shipped().catalog, cpu, {TestData(tables)}).value();
}

inline std::shared_ptr<const exporter::Bundle> ParseImported(const std::string& text) {
  return std::make_shared<const exporter::Bundle>(
      exporter::ParseBundle("imported.yaml", text, *Shipped().catalog).value());
}

// The help of an imported metric starts with it.
inline std::string VendorsNameOf(const exporter::Metric& metric) {
  return metric.help.substr(0, metric.help.find(':'));
}

}  // namespace testing_support
