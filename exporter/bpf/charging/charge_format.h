#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "exporter/bpf/kernel/protocol.h"
#include "exporter/plan/group_layout.h"
#include "pmu/perf/group.h"

namespace exporter {

using RowKey = std::uint64_t;  // A row's id within its account.
using Words = std::span<const std::uint64_t>;

// Where the figures of each of a layout's groups are in a row. A group has a wire for the time that
// it ran, one for the time that it waited if it needs counters, and one for each of its counts.
class RowFormat {
 public:
  struct Group {
    std::size_t counts = 0;
    bool can_wait = false;
    std::size_t first_wire = 0;

    std::size_t first_count() const { return first_wire + (can_wait ? 2 : 1); }
    bool operator==(const Group&) const = default;
  };

  explicit RowFormat(const GroupLayout& layout);

  pmu::GroupDelta Of(Words row, std::size_t group) const;

  const std::vector<Group>& groups() const { return groups_; }
  std::size_t wires() const { return wires_; }
  std::size_t words() const { return kFirstWire + wires_; }
  std::size_t counts() const { return counts_; }

  bool operator==(const RowFormat&) const = default;

 private:
  std::vector<Group> groups_;
  std::size_t wires_ = 1;
  std::size_t counts_ = 0;
};

// The groups that the program reads for `layout`. Those of hardware events end with their clock.
// After the layout's own comes one for each kind of core, which starts with the CPU's clock.
GroupLayout WithClocks(GroupLayout layout);

}  // namespace exporter
