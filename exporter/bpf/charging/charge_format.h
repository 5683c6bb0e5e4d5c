#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "exporter/bpf/kernel/protocol.h"
#include "exporter/plan/group_layout.h"
#include "pmu/perf/group.h"

// Reads the values of the BPF program's maps.
namespace exporter {

using RowKey = std::uint64_t;
using Words = std::span<const std::uint64_t>;

// Where the figures of each of a layout's groups are in a row or in a CPU's baseline, and where its
// events are among a CPU's entries in the array of events.
class RowFormat {
 public:
  struct Group {
    std::size_t counts = 0;
    bool has_clock = false;
    std::size_t first_word = 0;
    std::size_t first_entry = 0;

    std::size_t entries() const { return counts + (has_clock ? 1 : 0); }
    bool operator==(const Group&) const = default;
  };

  explicit RowFormat(const GroupLayout& layout);

  pmu::GroupDelta Of(Words row, std::size_t group) const;

  const std::vector<Group>& groups() const { return groups_; }
  std::size_t words() const { return words_; }
  std::size_t counts() const { return words_ - groups_.size() * kChargeTimeWords; }
  std::size_t first_monitor_entry() const { return first_monitor_entry_; }
  std::size_t entries() const { return first_monitor_entry_ + kMonitorEvents; }

  bool operator==(const RowFormat&) const = default;

 private:
  std::vector<Group> groups_;
  std::size_t words_ = 0;
  std::size_t first_monitor_entry_ = 0;
};

// The groups that the program reads for `layout`: those of hardware events get their clock.
GroupLayout WithClocks(GroupLayout layout);

// As ChargeMonitorEvent lists them.
std::vector<pmu::Event> MonitorEvents();

// A copy of what the program keeps for each CPU.
class CpuStates {
 public:
  CpuStates(std::size_t cpus, std::size_t words) : words_(words), data_(cpus * words) {}

  ChargeCpu Of(std::size_t cpu) const;
  Words BaselineOf(std::size_t cpu) const;
  std::uint64_t Sum(__u64 ChargeCpu::*field) const;
  std::size_t size() const { return data_.size() / words_; }
  void* data() { return data_.data(); }

 private:
  std::size_t words_;
  std::vector<std::uint64_t> data_;
};

}  // namespace exporter
