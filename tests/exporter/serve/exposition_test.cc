#include "exporter/serve/exposition.h"

#include <gmock/gmock.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <random>

#include "exporter/base/log.h"
#include "pmu/base/text.h"
#include "tests/support/rig.h"

namespace exporter {
namespace {

using testing::HasSubstr;
using testing_support::Rig;
using testing_support::Scrape;

TEST(Exposition, KeepsLargeCountsExact) {
  Rig rig("no-pmu");
  rig.kernel.per_tick = [](const auto&) { return (std::uint64_t{1} << 60) + 1; };
  rig.Configure("targets: {t: {cpus: 0, bundles: scheduler}}");
  EXPECT_THAT(rig.After(0.001).text(), HasSubstr("cpu=\"0\"} 1152921504606846977\n"));
}

TEST(Exposition, KeepsHelpOnOneLine) {
  Rig rig("no-pmu");
  rig.AddBundle("mine", R"(counters: {f: {event: faults, help: "one\ntwo \\ \e"}})");
  rig.Configure("targets: {t: {cpus: 0, bundles: mine}}");
  EXPECT_THAT(rig.After(1).text(), HasSubstr("# HELP pmu_cpu_f_total one two \\\\ \\\\x1b\n"));
}

TEST(Exposition, AgreesWithPrometheusCppOnAnyName) {
  const std::vector<std::string> pieces = {"a", "\"",       "\\",   "\n",   " ",     "}",
                                           ",", "\xc3\xa9", "\xc3", "\xff", "\\xff", "="};
  std::mt19937 random(2);
  Rig rig("no-pmu");
  std::map<std::string, double> expected;
  for (int tid = 100; tid < 400; ++tid) {
    std::string name;
    for (auto length = 1 + random() % 3; length > 0; --length)
      name += pieces[random() % pieces.size()];
    rig.AddThread(50, "app", tid, name, 0);
    expected[pmu::ValidUtf8(name)] += 10;
  }
  rig.Configure("targets: {t: {threads: {process: app}, bundles: page-faults}}");
  const Scrape ours = rig.After(0.01);

  prometheus::MetricFamily family{.name = "pmu_thread_minor_faults_total",
                                  .type = prometheus::MetricType::Counter};
  for (const auto& [name, count] : expected) {
    family.metric.push_back({.label = {{"target", "t"},
                                       {"bundle", "page-faults"},
                                       {"process", "app"},
                                       {"thread", name}},
                             .counter = {count}});
  }
  const Scrape reference(prometheus::TextSerializer().Serialize({family}));
  ASSERT_EQ(ours.Select(family.name).size(), reference.samples().size());
  for (const Scrape::Sample& sample : reference.samples())
    EXPECT_EQ(ours.Value(family.name, sample.labels), sample.value);
}

TEST(Log, KeepsUsersTextInsideItsField) {
  EXPECT_EQ(FormatLogLine(Level::kWarn, "up", {{"thread", "a\"\nlevel=x"}, {"empty", ""}}),
            R"(level=warn msg=up thread="a\"\\x0alevel=x")");
}

}  // namespace
}  // namespace exporter
