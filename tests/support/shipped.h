#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include "exporter/config/config.h"
#include "exporter/plan/feasibility.h"

#define SKIP_WITHOUT_TEST_DATA(path)                             \
  if (std::getenv("PMU_EXPORTER_TEST_DATA") == nullptr ||        \
      !std::filesystem::exists(testing_support::TestData(path))) \
  GTEST_SKIP() << "the folder PMU_EXPORTER_TEST_DATA lacks " << (path)

// The built-in catalog and bundles, on any CPU of the catalog.
namespace testing_support {

inline std::string TestData(const std::string& path) {
  return std::string(std::getenv("PMU_EXPORTER_TEST_DATA")) + "/" + path;
}

inline const exporter::Config& Shipped() {
  static const exporter::Config kConfig = exporter::LoadConfig("").value();
  return kConfig;
}

inline const std::vector<std::shared_ptr<const exporter::Bundle>>& ShippedBundles() {
  static const auto kBundles = [] {
    std::vector<std::shared_ptr<const exporter::Bundle>> bundles;
    for (const std::string& name : Shipped().library.Names())
      bundles.push_back(Shipped().library.Find(name).value());
    return bundles;
  }();
  return kBundles;
}

inline exporter::Feasibility FeasibilityOn(const std::shared_ptr<const exporter::Bundle>& bundle,
                                           const std::string& cpu, bool allows_smt = true) {
  exporter::GroupTester unused(pmu::RealKernel());
  return CheckBundleAlone(
      bundle, ReadHost(Shipped(), {"/none", "/none"}, {cpu, allows_smt}).value(), unused);
}

inline exporter::Node::Pointer ReadTestYaml(const std::string& name) {
  const std::string path = PMU_SOURCE_DIR "/tests/" + name;
  return exporter::ParseYaml(path, exporter::ReadYamlFile(path).value()).value();
}

// The models of the catalog for which the test data has the vendor's table of events.
std::vector<pmu::CpuModel> ModelsWithTables();

// Needs the test data.
pmu::Machine WithVendorTables(const std::string& cpu, bool allows_smt = true);

}  // namespace testing_support
