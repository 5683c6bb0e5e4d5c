#pragma once

#include <cstdint>
#include <optional>

namespace exporter {

// Stops at the largest value. Another process can report any count, and a total that wrapped would
// seem to have restarted.
inline void SaturatingAdd(std::uint64_t& total, std::uint64_t delta) {
  if (__builtin_add_overflow(total, delta, &total)) total = ~std::uint64_t{0};
}

// The packets and calls that a series had handled at one moment.
struct PacketCounts {
  // Changes whenever packets may have gone uncounted, so counts of different epochs must not be
  // subtracted. Zero means that the counts are unknown.
  std::uint64_t epoch = 0;
  std::uint64_t packets = 0;
  std::uint64_t calls = 0;
};

// Turns a packet source's counts, which restart and get cleared, into a total that never falls.
class PacketTotal {
 public:
  // Takes a source's counts, with the PacketReading::generation that they belong to. The total
  // starts at the first, as the counters do, so that the two can be divided.
  void Update(std::uint64_t count, std::uint64_t generation, std::uint64_t calls = 0) {
    // After a break nobody knows how much of the count is new, so that interval is given up.
    const bool follows_on = last_ && count >= *last_ && generation == generation_;
    if (follows_on) {
      SaturatingAdd(counts_.packets, count - *last_);
      SaturatingAdd(counts_.calls, calls - last_calls_);
    }
    if (!follows_on) ++counts_.epoch;
    last_ = count;
    last_calls_ = calls;
    generation_ = generation;
    is_known_ = true;
  }

  // For a region, whose probe counts packets and calls itself.
  void AddDeltas(std::uint64_t packets, std::uint64_t calls) {
    SaturatingAdd(counts_.packets, packets);
    SaturatingAdd(counts_.calls, calls);
    counts_.epoch = 1;
    is_known_ = true;
  }

  // The source did not answer this time. Its next count may still follow on from the last one.
  void MarkUnknown() { is_known_ = false; }

  // The next count will not follow on from the last one.
  void Break() {
    last_.reset();
    is_known_ = false;
  }

  // As they were last known, for a series that has no instance left.
  const PacketCounts& last_counts() const { return counts_; }

  PacketCounts counts() const {
    return {is_known_ ? counts_.epoch : 0, counts_.packets, counts_.calls};
  }

 private:
  PacketCounts counts_;
  std::optional<std::uint64_t> last_;
  std::uint64_t last_calls_ = 0;
  std::uint64_t generation_ = 0;
  bool is_known_ = false;
};

}  // namespace exporter
