#pragma once

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "absl/strings/str_cat.h"
#include "pmu/base/unique_fd.h"
#include "tests/support/temp_dir.h"

namespace testing_support {

// A FUSE file system whose server never answers, so the kernel blocks every call on a path below
// it, as on a dead NFS mount. It needs root. Only this thread and its later children see the mount.
class HungMount {
 public:
  HungMount() : device_(::open("/dev/fuse", O_RDWR | O_CLOEXEC)) {
    const std::string options =
        absl::StrCat("fd=", device_.get(), ",rootmode=40000,user_id=0,group_id=0");
    if (::unshare(CLONE_NEWNS) != 0 ||
        ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        ::mount("hung", dir.path().c_str(), "fuse", 0, options.c_str()) != 0) {
      throw std::runtime_error("cannot mount a FUSE file system");
    }
  }
  ~HungMount() { Unmount(); }

  // Blocked calls fail, and `dir` is an ordinary folder again.
  void Unmount() {
    device_ = pmu::UniqueFd();
    ::umount2(dir.path().c_str(), MNT_DETACH);
  }

  const TempDir dir;

 private:
  pmu::UniqueFd device_;
};

}  // namespace testing_support
