#pragma once

#include <memory>

#include "exporter/discover/finder.h"
#include "exporter/series/delta_accumulator.h"

namespace exporter {

// Gives one instance's increases of the events that are reported by instance, from when it is made.
class InstanceMeter {
 public:
  virtual ~InstanceMeter() = default;

  virtual void Read(DeltaAccumulator& counts) = 0;
  // For counts that go with the instance, and so must be read before it ends. It is called in each
  // round of discovery. Among many instances, one that was idle at its last read may be left alone.
  virtual void Poll(DeltaAccumulator& /*counts*/, bool /*is_among_many*/) {}

  // Comes before a Read for which the instance's groups were read too, with the time that they ran.
  virtual void NoteRunTime(std::uint64_t /*time*/) {}
  // For a meter of CPU time: all that it has added so far, as counted or as uncounted.
  virtual std::uint64_t accounted_time() const { return 0; }
};

// Counts such events on the instances of a GroupSource. It is made in a round of discovery, and is
// then used only by readings and commits. It must outlive its InstanceMeters.
class Meter {
 public:
  virtual ~Meter() = default;

  // Comes before the instances are started or read at that time.
  virtual void Refresh(pmu::Nanos now) = 0;
  virtual std::unique_ptr<InstanceMeter> Start(const Instance& instance,
                                               DeltaAccumulator& counts) = 0;

  // Whether a new one might do better. Any thread may ask.
  virtual bool has_failed() const { return false; }
  // Whether its InstanceMeters have an accounted_time.
  virtual bool accounts_for_time() const { return false; }
};

}  // namespace exporter
