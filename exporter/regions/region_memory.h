#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "pmu/perf/group.h"
#include "pmu/probe/protocol.h"

namespace exporter {

// Reads the totals that one thread writes. That thread may be in mid-write, stopped there, or
// writing nonsense.
class RegionMemory {
 public:
  // What one region has counted between two reads.
  struct RegionDelta {
    std::uint64_t calls = 0;
    std::uint64_t packets = 0;
    std::span<const std::uint64_t> words;  // Each group's two times and its counts.
    std::vector<pmu::GroupDelta> groups;   // The same, by group.
    // For these see pmu/probe/protocol.h.
    std::uint64_t stretches = 0;
    std::uint64_t nested_stretches = 0;
    bool is_sampled = false;
    std::uint64_t samples = 0;
    std::uint64_t weights = 0;
    std::uint64_t sampled_packets = 0;
    std::uint64_t squared_packets = 0;
    std::uint64_t packets_times_time = 0;
    std::uint64_t long_time = 0;
    std::uint64_t least_long_time = 0;
    std::uint64_t most_long_time = 0;
  };

  static std::size_t SizeFor(std::span<const std::size_t> group_sizes, bool is_sampled = false);

  // `bytes` must have the size that SizeFor gives.
  RegionMemory(std::span<const std::byte> bytes, std::vector<std::size_t> group_sizes,
               bool is_sampled = false);

  // `word` is one of the header's, such as kProbeHeaderState.
  std::uint64_t Header(std::size_t word) const { return Word(word); }
  bool IsTakenByProbe() const { return Word(kProbeHeaderState) != kProbePlanOffered; }

  // Records are numbered in the order of their regions' first use.
  std::size_t RecordCount() const;
  std::uint64_t RegionOf(std::size_t record) const;

  // The delta since the last call for this record, valid until the next one for it. It is zero if
  // the thread is in the middle of writing the record.
  const RegionDelta& Read(std::size_t record);

  // Whether some record is in the middle of being written.
  bool HasTornRecord() const;

 private:
  std::uint64_t Word(std::size_t index) const;
  std::size_t FirstWordOf(std::size_t record) const;
  bool CopyWhole(std::size_t record, std::vector<std::uint64_t>& words) const;

  struct Followed {
    std::vector<std::uint64_t> last;  // The value of each word.
    std::vector<std::uint64_t> gains;
    RegionDelta delta;
  };

  const std::span<const std::byte> bytes_;
  const std::vector<std::size_t> group_sizes_;
  const std::size_t sample_words_;
  const bool is_sampled_;
  const std::size_t record_words_;
  std::map<std::size_t, Followed> records_;  // Those that have been read.
};

}  // namespace exporter
