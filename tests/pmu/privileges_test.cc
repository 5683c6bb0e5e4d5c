#include "pmu/perf/privileges.h"

#include <gmock/gmock.h>

#include "tests/support/temp_dir.h"

namespace pmu {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string DenialFor(const std::string& status, const std::string& paranoid) {
  const testing_support::TempDir proc;
  proc.Write("self/status", status);
  proc.Write("sys/kernel/perf_event_paranoid", paranoid);
  return ExplainDenial(ReadPrivileges({.proc = proc.path()}), {.cpu = 0});
}

TEST(Denial, NamesTheCapabilityToGrant) {
  EXPECT_THAT(DenialFor("CapEff:\t0\nCapBnd:\t1ffffffffff\n", "2"),
              AllOf(HasSubstr("setcap cap_perfmon"), Not(HasSubstr("bounding"))));
}

TEST(Denial, TellsACapabilityThatIsOnlyInTheBoundingSet) {
  EXPECT_THAT(DenialFor("CapEff:\t0\nCapBnd:\t4000000000\n", "2"),
              HasSubstr("bounding set but not effective"));
}

TEST(Denial, TellsDebiansLevelThree) {
  EXPECT_THAT(DenialFor("CapEff:\t4000000000\n", "3"),
              AllOf(HasSubstr("is 3"), HasSubstr("CAP_SYS_ADMIN")));
}

TEST(Denial, BlamesSeccompWhereCapabilitiesSuffice) {
  EXPECT_THAT(DenialFor("CapEff:\t4000000000\nSeccomp:\t2\n", "2"), HasSubstr("seccomp"));
}

TEST(Privileges, BeforeLinux59NeedPtraceForAnotherUsersThread) {
  const auto denial = [](const char* release) {
    const testing_support::TempDir proc;
    proc.Write("self/status", "CapEff:\t0000000000200000\nSeccomp:\t2\n");
    proc.Write("sys/kernel/osrelease", release);
    return ExplainDenial(ReadPrivileges({.proc = proc.path()}), {.pid = 1});
  };
  EXPECT_THAT(denial("5.4.0-150-generic"), testing::HasSubstr("CAP_SYS_PTRACE"));
  EXPECT_THAT(denial("5.10.0"), testing::HasSubstr("seccomp"));
}

}  // namespace
}  // namespace pmu
