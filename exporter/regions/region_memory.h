#pragma once

#include <cstddef>
#include <cstdint>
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
    std::vector<pmu::GroupDelta> groups;
  };

  static std::size_t SizeFor(std::span<const std::size_t> group_sizes);

  // `bytes` must have the size that SizeFor gives.
  RegionMemory(std::span<const std::byte> bytes, std::vector<std::size_t> group_sizes);

  // `word` is one of the header's, such as kProbeHeaderState.
  std::uint64_t Header(std::size_t word) const { return Word(word); }
  bool IsTakenByProbe() const { return Word(kProbeHeaderVersion) == kProbeVersion; }

  // Records are numbered in the order of their regions' first use.
  std::size_t RecordCount() const;
  std::uint64_t RegionOf(std::size_t record) const;

  // The delta since the last call for this record, valid until the next call. It is zero if the
  // thread is in the middle of writing the record.
  const RegionDelta& Read(std::size_t record);

  // Whether some record is in the middle of being written.
  bool HasTornRecord() const;

 private:
  std::uint64_t Word(std::size_t index) const;
  bool CopyWhole(std::size_t record);

  const std::span<const std::byte> bytes_;
  const std::vector<std::size_t> group_sizes_;
  const std::size_t record_words_;
  std::vector<std::uint64_t> last_;  // The last value of each word of each record.
  std::vector<std::uint64_t> fresh_;
  RegionDelta delta_;
};

}  // namespace exporter
