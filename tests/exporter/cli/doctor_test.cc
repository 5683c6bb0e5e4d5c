#include <gmock/gmock.h>

#include "exporter/cli/command_context.h"
#include "tests/support/fake_host.h"

namespace exporter {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing_support::FakeHost;

std::string Diagnosis(FakeHost& host, const std::string& targets) {
  const Options options{.config_file = host.dir.Write("e.yaml", "targets: " + targets),
                        .roots = host.roots()};
  return Diagnose(LoadCommandContext(options).value(), host.kernel, host.workbench, {});
}

TEST(Doctor, MeasuresFreeCountersAndForeseesMultiplexing) {
  FakeHost host("zen4");
  host.pmu().held = 1;
  const std::string calm =
      Diagnosis(host, "{t: {cpus: all, bundles: [inst-and-clock, scheduler]}}");
  EXPECT_THAT(calm, HasSubstr("4 of 6 general counters are free"));
  EXPECT_THAT(calm, ContainsRegex("Descriptors +20 file descriptors needed"));
  EXPECT_THAT(calm, ContainsRegex("Multiplexing +none"));
  EXPECT_THAT(calm, HasSubstr("No problems"));
  EXPECT_THAT(Diagnosis(host, "{t: {cpus: all, bundles: [tlb, branch-mispred]}}"),
              ContainsRegex("Multiplexing +likely on t"));
}

TEST(Doctor, GivesTheCommandThatGrantsPrivilege) {
  FakeHost host("skylake-sp");
  host.kernel.access = testing_support::FakeKernel::Access::kNone;
  EXPECT_THAT(Diagnosis(host, "{t: {cpus: all, bundles: scheduler}}"),
              HasSubstr("setcap cap_perfmon=ep"));
}

TEST(Doctor, SuspectsAPmuThatCountsNextToNothing) {
  FakeHost host("zen4");
  host.workbench.is_open = true;
  const std::string report = Diagnosis(host, "{t: {cpus: all, bundles: inst-and-clock}}");
  EXPECT_THAT(report, HasSubstr("suspect, because counter 1 of 5 gave 1 cycles"));
  EXPECT_THAT(report, HasSubstr("inst-and-clock unreliable"));
}

TEST(Doctor, NamesTheHostsWatchdogInAGuestWithADeadCounter) {
  FakeHost host("zen4");
  host.workbench.is_open = true;
  host.kernel.per_tick = [](const auto&) { return 4000; };
  host.SetWatchdog(false);
  host.pmu().backed = 5;
  const std::string report = Diagnosis(host, "{t: {cpus: all, bundles: inst-and-clock}}");
  EXPECT_THAT(report, HasSubstr("only 5 of the PMU's 6 general counters count"));
  EXPECT_THAT(report, HasSubstr("kernel.nmi_watchdog=0 on the host"));
  EXPECT_THAT(report, HasSubstr("inst-and-clock ok"));
}

}  // namespace
}  // namespace exporter
