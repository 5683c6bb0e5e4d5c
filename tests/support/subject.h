#pragma once

#include "absl/strings/str_cat.h"
#include "tests/support/daemon.h"

namespace testing_support {

// Runs a job of tests/probe/subject.cc without privilege, and returns when it is done.
class Subject : public Process {
 public:
  enum class Start { kAtOnce, kOnceCounted };

  Subject(const Daemon& daemon, const std::string& job, Start start = Start::kOnceCounted,
          const std::function<void()>& prepare = BecomeNobody)
      : Process({BuiltProgram("probe_subject"), job}, [&] {
          ::setenv("PMU_PROBE_SOCKET", (daemon.dir / "probe.sock").c_str(), 1);
          if (start == Start::kOnceCounted) ::setenv("PMU_PROBE_WAIT_MS", "20000", 1);
          prepare();
        }) {
    if (!Eventually([&] { return out().ends_with("done\n"); }, 60))
      throw std::runtime_error(err() + daemon.log());
  }
};

// A region's name reaches the daemon a moment after its counts.
inline Scrape AwaitRegions(const Daemon& daemon, std::size_t count) {
  return daemon.Await([count](const Scrape& scrape) {
    return scrape.Select("pmu_region_calls_total").size() == count;
  });
}

// A target named r, and the socket that Subject uses.
inline constexpr const char* kEveryCall = "max_overhead: 100%";

inline std::string RegionsOf(const std::string& bundles,
                             const std::string& selector = "process: '.*'",
                             const std::string& more_keys = kEveryCall) {
  return absl::StrCat("probe_socket: probe.sock\ntargets:\n  r: {regions: {", selector,
                      "}, bundles: [", bundles, "], ", more_keys, "}\n");
}

}  // namespace testing_support
