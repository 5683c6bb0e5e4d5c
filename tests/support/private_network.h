#pragma once

#include <fcntl.h>
#include <sched.h>

#include <stdexcept>

#include "pmu/base/unique_fd.h"
#include "tests/support/process.h"

namespace testing_support {

// While it lives, this thread and its new children have a network that holds only loopback, with
// both families. So a server there may listen on every address. It needs root.
class PrivateNetwork {
 public:
  PrivateNetwork() {
    if (::unshare(CLONE_NEWNET) != 0 || RunToEnd({"ip", "link", "set", "lo", "up"}).status != 0)
      throw std::runtime_error("cannot make a network namespace");
  }
  ~PrivateNetwork() { ::setns(former_.get(), CLONE_NEWNET); }

 private:
  pmu::UniqueFd former_{::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)};
};

}  // namespace testing_support
