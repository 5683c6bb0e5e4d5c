#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/support/http.h"
#include "tests/support/process.h"

namespace testing_support {

// Debian's Prometheus, on loopback.
class Prometheus {
 public:
  static std::string ScrapeConfig(int port, const char* interval = "250ms") {
    return absl::StrCat("global: {scrape_interval: ", interval, ", evaluation_interval: 1s}\n",
                        "scrape_configs: [{job_name: pmu, static_configs: [{targets: ['127.0.0.1:",
                        port, "']}]}]\n");
  }

  void Start(const std::string& config) {
    process_.emplace(Arguments{"prometheus", "--config.file=" + dir.Write("prometheus.yml", config),
                               "--storage.tsdb.path=" + dir / "data",
                               absl::StrCat("--web.listen-address=127.0.0.1:", port_)});
    if (!Eventually([&] { return Get(port_, "/-/ready").status == 200; }))
      throw std::runtime_error(process_->err());
  }

  nlohmann::json Api(const std::string& path) const {
    return nlohmann::json::parse(Get(port_, "/api/v1/" + path).body);
  }

  // The series of an instant query. A bad query throws.
  nlohmann::json Query(const std::string& query, const std::string& time = "") const {
    std::string path = "query?time=" + time + "&query=";
    for (const unsigned char byte : query) absl::StrAppendFormat(&path, "%%%02x", byte);
    const nlohmann::json answer = Api(path);
    if (answer["status"] != "success") throw std::runtime_error(query + ": " + answer.dump());
    return answer["data"]["result"];
  }

  // NaN unless there is exactly one series.
  double Value(const std::string& query, const std::string& time = "") const {
    const nlohmann::json result = Query(query, time);
    return result.size() == 1 ? std::stod(result[0]["value"][1].get<std::string>()) : NAN;
  }

  const Process& process() const { return process_.value(); }

  TempDir dir;

 private:
  int port_ = FreePort();
  std::optional<Process> process_;
};

}  // namespace testing_support
