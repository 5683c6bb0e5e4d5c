#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "pmu/events/event.h"
#include "pmu/perf/kernel.h"

namespace pmu {

// The kernel refuses a group whose reading would pass 16 KiB.
inline constexpr std::size_t kMaxGroupEvents = 2045;

// What a group watches.
struct Site {
  int pid = -1;  // A thread; 0 for the caller; with is_cgroup, a cgroup's descriptor.
  int cpu = -1;
  bool is_cgroup = false;
  bool inherits = false;  // It also counts the threads and children that `pid` starts from now on.
  // When counting begins: as soon as the group is in place, when `pid` execs, or only on request.
  enum class Start : std::uint8_t { kAtOnce, kAtExec, kHeld } start = Start::kAtOnce;
  // It gets its counters before any group that takes turns, or fails to be read.
  bool is_pinned = false;
  // If set, the type of the uncore unit that counts, in place of the events' own of that family.
  std::uint32_t unit = 0;

  bool operator==(const Site&) const = default;
};

struct OpenFailure {
  int error = 0;
  std::size_t event = 0;  // Index of the event that was refused.
};

// What a group counted between two reads.
struct GroupDelta {
  std::uint64_t enabled = 0;  // Nanoseconds for which it wanted to count.
  std::uint64_t running = 0;  // Nanoseconds for which it had the counters.
  std::span<const std::uint64_t> counts;
};

// Events that the kernel schedules, and we read, as one.
class Group {
 public:
  // Opens all of the events or none. The first leads. Nothing counts before Enable.
  static std::variant<Group, OpenFailure> Open(Kernel& kernel, std::span<const Event> events,
                                               const Site& site);

  Group(Group&& other) noexcept = default;
  Group& operator=(Group&& other) noexcept;
  ~Group();

  bool Enable();
  bool Disable();

  // One system call, which interrupts the CPU that the group is active on. False means that the
  // group is lost for good: the kernel dissolves it when its CPU goes offline.
  bool Read();

  // For a thread's group, which goes on giving its last counts after that. Not for a command's.
  bool HasEnded() const { return kernel_->HasEnded(fds_[0]); }

  // The delta between the last two successful reads. It is valid until the next Read.
  GroupDelta delta() const;

  std::span<const int> descriptors() const { return fds_; }

  // Whether it opened only once the work of virtual machines was left out.
  bool lacks_guests() const { return lacks_guests_; }

 private:
  explicit Group(Kernel& kernel) : kernel_(&kernel) {}

  Kernel* kernel_;
  std::vector<int> fds_;
  // Two records in the kernel's format: the last reading, and then the delta.
  std::vector<std::uint64_t> records_;
  bool lacks_guests_ = false;
};

}  // namespace pmu
