#include <benchmark/benchmark.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "absl/strings/str_cat.h"
#include "exporter/base/log.h"
#include "tests/support/rig.h"

// The cost of turning a reading into text, by our writer and by prometheus-cpp's.
namespace {

using testing_support::Rig;
using testing_support::Scrape;

// 1,000 threads with 10 series each: four counts, four ratios and two times.
struct TenThousandSeries : Rig {
  TenThousandSeries() : Rig("no-pmu") {
    exporter::SetLogLevel(exporter::Level::kError);
    kernel.per_tick = [](const auto& event) {
      return 7919ULL * event.tid * (event.config + 1) + event.tid % 13;
    };
    for (int tid = 1000; tid < 2000; ++tid)
      AddThread(50, "dataplane", tid, absl::StrCat("worker-", tid), 0);
    AddBundle("mix",
              "counters: {p: faults, q: cs, r: migrations, t: minor-faults}\n"
              "metrics: {pq: p / q, qr: q / r, rt: r / t, tp: t / p}");
    Configure("min_interval: 1h\ntargets: {app: {threads: {process: dataplane}, bundles: mix}}");
    scrape = After(0.137);
  }

  Scrape scrape;
};

TenThousandSeries& Series() {
  static TenThousandSeries series;
  return series;
}

void OurWriter(benchmark::State& state) {
  const auto snapshot = Series().collector.Read();
  exporter::ExpositionWriter writer;
  while (state.KeepRunning()) benchmark::DoNotOptimize(writer.Write(*snapshot));
  state.counters["series"] = static_cast<double>(Series().scrape.samples().size());
}
BENCHMARK(OurWriter)->Unit(benchmark::kMicrosecond);

// As a Collectable does it: the families are built anew for each scrape.
void PrometheusCpp(benchmark::State& state) {
  const std::vector<Scrape::Sample>& samples = Series().scrape.samples();
  while (state.KeepRunning()) {
    std::vector<prometheus::MetricFamily> families;
    for (const Scrape::Sample& sample : samples) {
      if (families.empty() || families.back().name != sample.name) {
        families.push_back({.name = sample.name, .type = prometheus::MetricType::Gauge});
      }
      prometheus::ClientMetric& metric = families.back().metric.emplace_back();
      metric.label.reserve(sample.labels.size());
      for (const auto& [name, value] : sample.labels) metric.label.push_back({name, value});
      metric.gauge.value = sample.value;
    }
    benchmark::DoNotOptimize(prometheus::TextSerializer().Serialize(families));
  }
  state.counters["series"] = static_cast<double>(samples.size());
}
BENCHMARK(PrometheusCpp)->Unit(benchmark::kMicrosecond);

}  // namespace

BENCHMARK_MAIN();
