#pragma once

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "exporter/base/json.h"
#include "pmu/workloads/workload.h"
#include "tests/support/daemon.h"

namespace testing_support {

// Runs `selftest`. Gives each result by "bundle: check", and its exit status as "status".
inline std::map<std::string, exporter::Json> RunSelftest(
    Arguments arguments, const std::function<void()>& prepare = {}) {
  arguments.insert(arguments.begin(), {"selftest", "--json"});
  const Finished run = RunExporter(arguments, prepare);
  std::map<std::string, exporter::Json> results = {{"status", run.status}};
  for (const exporter::Json& result : exporter::Json::parse(run.out))
    results[absl::StrCat(result.value("bundle", ""), ": ", result.value("check", ""))] = result;
  return results;
}

// A bundle with a check for each workload, under its name, whose value is the count of `event` in a
// step.
inline std::string BundleOfAllWorkloads(const std::string& event) {
  std::string text = absl::StrCat("counters: {work: ", event, "}\nchecks:\n");
  for (const pmu::WorkloadKind& kind : pmu::WorkloadKinds())
    absl::StrAppend(&text, "  ", kind.name, ": {workload: ", kind.name,
                    ", formula: work / workload.steps, min: 0.01}\n");
  return text;
}

}  // namespace testing_support
