#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "exporter/discover/cgroup_tree.h"
#include "tests/support/process.h"

namespace testing_support {

// A real cgroup, at the top of the hierarchy, for as long as the object lasts.
class Cgroup {
 public:
  static std::string Prefix() { return "pmu-test-" + std::to_string(::getpid()) + "-"; }

  explicit Cgroup(const std::string& suffix)
      : name(Prefix() + suffix), path_(exporter::FindCgroupRoot({}).value() + "/" + name) {
    if (::mkdir(path_.c_str(), 0755) != 0) throw std::runtime_error("cannot make " + path_);
  }
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  ~Cgroup() { ::rmdir(path_.c_str()); }

  // Does the work in a child process that is in this cgroup.
  void Run(const std::function<void()>& work) const {
    RunToEnd({"true"}, [&] {
      std::ofstream(path_ + "/cgroup.procs") << 0;
      work();
      ::_exit(0);
    });
  }

  const std::string name;

 private:
  const std::string path_;
};

}  // namespace testing_support
