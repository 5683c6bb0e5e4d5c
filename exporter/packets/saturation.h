#pragma once

#include <memory>
#include <optional>

#include "exporter/packets/packet_source.h"

namespace exporter {

// What a worker has done in one sample.
struct LoadSample {
  double seconds = 0;
  double load = 0;  // These two are shares of those seconds.
  double waited = 0;
  double packets = 0;
  std::optional<double> polls;  // None if the dataplane does not count them.
};

// Adds up the time in which one worker was at its limit. PmuWorkerOverloaded has the same signs.
class Saturation {
 public:
  void Add(const LoadSample& sample);

  double seconds() const { return seconds_; }

 private:
  double seconds_ = 0;
  double whole_batch_ = 0;  // That of the last sample, if it was a whole number.
};

// Asks `sampled` for the load at the target's sample_interval, and adds the time at the limit to
// the reports of `read`. The two may be one source, if that never waits for its dataplane.
std::unique_ptr<CountSource> WithSaturation(const SourceContext& context,
                                            std::shared_ptr<PacketSource> read,
                                            std::shared_ptr<PacketSource> sampled);

}  // namespace exporter
