#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <vector>

#include "tests/support/daemon.h"

// Some kernels do not run BPF programs at every context switch, and the work around a missed switch
// can go to the wrong cgroup or process. So a test that runs alone, as under ctest, gets a second
// try if it failed while the daemon reported missed switches. A repeatable fault in the exporter
// fails both tries, but a rare one can pass the second.
int main(int argc, char** argv) {
  constexpr const char* kIsSecondTry = "PMU_EXPORTER_IS_SECOND_TRY";
  const std::vector<char*> arguments(argv, argv + argc + 1);  // GoogleTest takes its own away.
  testing::InitGoogleMock(&argc, argv);
  const int status = RUN_ALL_TESTS();
  if (status == 0 || !testing_support::Daemon::has_reported_missed_switches ||
      testing::UnitTest::GetInstance()->test_to_run_count() > 1 || std::getenv(kIsSecondTry))
    return status;
  std::cout << "The kernel hid context switches from BPF, so the test runs once more." << std::endl;
  ::setenv(kIsSecondTry, "1", 1);
  ::execv("/proc/self/exe", arguments.data());
  return status;
}
