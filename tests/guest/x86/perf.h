#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "exporter/base/json.h"
#include "tests/support/process.h"
#include "tests/support/workload.h"

namespace testing_support {

// What the guest's `perf stat` makes of a loop on one CPU.
struct PerfStat {
  std::map<std::string, double> rates;    // By event as written: its count for each nanosecond.
  std::map<std::string, double> metrics;  // With percentages as ratios.

  PerfStat(int cpu, double instructions, Arguments arguments) {
    arguments.insert(arguments.begin(), {"perf", "stat", "--json-output"});
    arguments.insert(arguments.end(), {"-e", "task-clock", "spin",
                                       absl::StrCat(static_cast<long>(instructions / 2))});
    const Finished run = RunToEnd(arguments, [&] { PinTo(cpu); });
    EXPECT_EQ(run.status, 0) << run.err;
    for (const absl::string_view line : absl::StrSplit(run.err, '\n')) {
      const auto row = exporter::Json::parse(line, nullptr, false);
      if (row.is_object()) Add(row);
    }
    const double nanoseconds = rates["task-clock"] * 1e6;
    for (auto& [event, count] : rates) count /= nanoseconds;
  }

 private:
  void Add(const exporter::Json& row) {
    const std::string count = row.value("counter-value", "");
    if (!count.empty() && count[0] != '<') rates[row["event"]] = std::stod(count);
    const std::vector<std::string> unit =
        absl::StrSplit(row.value("metric-unit", ""), ' ', absl::SkipEmpty());
    if (unit.empty() || !row["metric-value"].is_string()) return;
    metrics[unit.back()] = std::stod(row.value("metric-value", "")) / (unit[0][0] == '%' ? 100 : 1);
  }
};

}  // namespace testing_support
