#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "exporter/discover/cgroups/cgroup_tree.h"
#include "tests/support/process.h"

namespace testing_support {

// A real cgroup, for as long as the object lasts.
class Cgroup {
 public:
  static std::string Prefix() { return "pmu-test-" + std::to_string(::getpid()) + "-"; }

  // At the top of the hierarchy.
  explicit Cgroup(const std::string& suffix) : name(Prefix() + suffix) { Make(); }
  Cgroup(const Cgroup& parent, const std::string& child) : name(parent.name + "/" + child) {
    Make();
  }
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  ~Cgroup() { ::rmdir(path.c_str()); }

  // 0 is the caller.
  void Take(pid_t process) const { std::ofstream(path + "/cgroup.procs") << process; }

  // Does the work in a child process that is in this cgroup.
  void Run(const std::function<void()>& work) const {
    RunToEnd({"true"}, [&] {
      Take(0);
      work();
      ::_exit(0);
    });
  }

  const std::string name;
  const std::string path = exporter::FindCgroupRoot({}).value() + "/" + name;

 private:
  void Make() const {
    if (::mkdir(path.c_str(), 0755) != 0) throw std::runtime_error("cannot make " + path);
  }
};

}  // namespace testing_support
