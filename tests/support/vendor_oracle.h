#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <tuple>

// What the vendors' files say that a metric is, by a route that shares no code with the importer or
// the resolver: its own reading of the files, its own encoding of events and its own evaluator.
namespace testing_support {

// An event as the kernel would see it.
struct OracleEvent {
  std::string source;  // "cpu", "generic", or a family. With "_0", only its first unit.
  std::uint64_t config = 0;
  std::uint64_t config1 = 0;
  char mode = ' ';  // Or u, or k.

  bool operator<(const OracleEvent& other) const {
    return std::tie(source, config, config1, mode) <
           std::tie(other.source, other.config, other.config1, other.mode);
  }
};

// One socket, counted for one second.
struct OracleHost {
  static constexpr double kTscHertz = 2.1e9;
  static constexpr double kCores = 28;
  static constexpr double kUnits = 33;  // Of each family.

  bool has_smt = false;
  std::uint32_t midr = 0;
  double slots = 0;
  std::function<double(const OracleEvent&)> count;
};

class VendorOracle {
 public:
  // A CPU's folder in the test data: one of Intel's, like SPR, or one of Linux's.
  explicit VendorOracle(const std::string& folder);

  const std::map<std::string, nlohmann::json>& metrics() const { return metrics_; }

  // Just as the formula gives it. NaN if it needs something that has no code.
  double Value(const std::string& metric, const OracleHost& host);
  void ForgetValues() { values_.clear(); }  // For another host or other counts.

 private:
  double ValueOfName(const std::string& name, const OracleHost& host);
  OracleEvent Encode(const std::string& written);

  bool is_skylake_ = false;
  std::map<std::string, nlohmann::json> metrics_;
  std::map<std::string, nlohmann::json> events_;  // By name in lower case.
  nlohmann::json latencies_;
  std::map<std::string, OracleEvent> encoded_;
  std::map<std::string, double> values_;
};

}  // namespace testing_support
