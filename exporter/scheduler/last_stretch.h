#pragma once

#include <cstdint>
#include <optional>

#include "exporter/series/delta_accumulator.h"

namespace exporter {

// The files of a thread or cgroup go with it, so a meter cannot read what it used last. This books
// that time as uncounted. The instance's groups, if it has any, have timed it. Otherwise it is
// taken to have kept its pace until halfway to the reading that missed it.
class LastStretch {
 public:
  explicit LastStretch(pmu::Nanos now) : read_at_(now), pace_since_(now) {}

  void NoteRunTime(std::uint64_t time);  // As in InstanceMeter.

  // One of these two follows each attempt to read the files.
  void AddUsed(std::uint64_t increase, pmu::Nanos now);
  void End(pmu::Nanos now, DeltaAccumulator& counts);

  std::uint64_t accounted_time() const { return accounted_; }

 private:
  std::uint64_t accounted_ = 0;
  std::uint64_t by_groups_ = 0;  // What `accounted_` would be by the groups' last reading.
  bool has_just_read_groups_ = false;

  pmu::Nanos read_at_;
  double pace_ = 0;  // In CPUs.
  pmu::Nanos pace_since_;
  std::uint64_t accounted_before_pace_ = 0;
};

}  // namespace exporter
