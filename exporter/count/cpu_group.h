#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "exporter/count/live_group.h"

namespace exporter {

class CpuGroup;

// Reads all groups of a CPU with one interrupt, as the BPF program does.
class CpuReader {
 public:
  virtual ~CpuReader() = default;

  // Has the group Take its values as of this reading. False if it cannot read the group.
  virtual bool Read(CpuGroup& group) = 0;
};

// What the groups of all CPUs go by while they are read.
struct CpuReadings {
  std::uint64_t number = 1;  // Of the reading or commit. A group is read once in each.
  std::weak_ptr<CpuReader> reader;
};

// A group that counts all that runs on one CPU, for every target that wants some of its events.
class CpuGroup {
 public:
  // Since it was opened.
  struct Totals {
    std::uint64_t running = 0;
    std::uint64_t waited = 0;  // For counters.
    std::vector<std::uint64_t> counts;
  };

  CpuGroup(pmu::Group group, std::vector<pmu::Event> events, int cpu,
           std::shared_ptr<const CpuReadings> readings);

  // It counts while it has a user. Any thread may call these two.
  bool AddUser();
  void RemoveUser();

  // Brings the totals up to this reading. False means that the group is lost for good.
  bool Read();

  struct CpuClock {
    std::uint64_t time = 0;
    std::uint64_t origin = 0;  // It changes when the time no longer follows on.
  };
  // From a CpuReader: the count of each event, and just before those the CPU's clock.
  // False if the group's own clock stands still.
  bool Take(std::span<const std::uint64_t> counts, CpuClock cpu_clock);

  const Totals& totals() const { return totals_; }
  const std::vector<pmu::Event>& events() const { return events_; }
  std::span<const int> descriptors() const { return group_.descriptors(); }
  bool lacks_guests() const { return group_.lacks_guests(); }
  int cpu() const { return cpu_; }
  // The place of the event that gives its running time. A CpuReader needs one.
  std::optional<std::size_t> clock() const { return clock_; }
  // A CPU's enabled time never stands still, unless the kernel has switched the group off.
  bool needs_reopening() const { return is_lost_ || stood_still_; }

  std::shared_ptr<void> lease;  // What a CpuReader holds for it, until it closes.

 private:
  bool IsEnabled();
  void ReadBySystemCall();

  pmu::Group group_;
  const std::vector<pmu::Event> events_;
  const int cpu_;
  const std::shared_ptr<const CpuReadings> readings_;
  std::optional<std::size_t> clock_;
  Totals totals_;
  Totals of_system_calls_;                    // As of the last one.
  std::optional<std::int64_t> clock_offset_;  // The CPU's clock less the enabled time.
  std::uint64_t clock_origin_ = 0;
  std::uint64_t read_in_ = 0;  // As CpuReadings::number.
  std::atomic<bool> is_lost_ = false;
  std::atomic<bool> stood_still_ = false;  // At its last read.
  absl::Mutex users_mutex_;
  int users_ ABSL_GUARDED_BY(users_mutex_) = 0;
};

// The event that CpuGroup::clock looks for.
pmu::Event ClockEvent();

}  // namespace exporter
