#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "pmu/base/cpu_list.h"
#include "pmu/base/unique_fd.h"

namespace pmu {

// Finds the programs, among all that a command runs, at whose exec the kernel ended their inherited
// groups. It does so for one that gains privilege or is not readable, and no count shows it. In the
// kernel's records such an exec is followed by an exit, with no mapping of code in between.
class ExecWatch {
 public:
  struct Findings {
    std::vector<std::string> uncounted;  // The name of each such process.
    bool is_complete = true;             // False if the watch may have missed some.
  };

  // `pid` has yet to exec. It can change its affinity, so `cpus` are all that are online.
  ExecWatch(int pid, const CpuList& cpus);
  ExecWatch(const ExecWatch&) = delete;
  ExecWatch& operator=(const ExecWatch&) = delete;
  ~ExecWatch();

  // To be called once, when the command has ended.
  Findings Finish();

 private:
  // The kernel keeps one for each CPU, as an inherited event cannot share it between them.
  struct Ring {
    UniqueFd event;
    void* mapping = nullptr;
  };
  // When each last happened to a process. Records of different CPUs arrive in any order.
  struct Process {
    std::string name;
    std::uint64_t exec = 0;
    std::uint64_t mapping = 0;
    std::uint64_t exit = 0;
    bool is_settled = false;
  };

  void Run();
  void Drain(const Ring& ring);
  void Take(std::span<const char> record);
  void Settle();
  void EndThread();

  std::vector<Ring> rings_;
  std::map<std::uint32_t, Process> processes_;
  Findings findings_;
  UniqueFd ending_;
  std::thread thread_;
};

}  // namespace pmu
