#include <benchmark/benchmark.h>
#include <pmu_probe.h>

#include <cstdlib>

namespace {

void IdleBeginAndEnd(benchmark::State& state) {
  ::setenv("PMU_PROBE_SOCKET", "/dev/null", 1);
  const pmu_region_t region = pmu_region_register("idle");
  while (state.KeepRunning()) {
    pmu_region_begin(region);
    pmu_region_end(region, 1);
  }
}
BENCHMARK(IdleBeginAndEnd);

}  // namespace

BENCHMARK_MAIN();
