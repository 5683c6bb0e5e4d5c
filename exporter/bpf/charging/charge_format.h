#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "exporter/bpf/kernel/protocol.h"
#include "pmu/perf/group.h"

// Reads the values of the BPF program's maps.
namespace exporter {

using RowKey = std::uint64_t;
using Words = std::span<const std::uint64_t>;

// Where each group's figures are in a row, or in a CPU's baseline.
class RowFormat {
 public:
  explicit RowFormat(std::vector<std::size_t> group_sizes);

  pmu::GroupDelta Of(Words row, std::size_t group) const;
  std::size_t words() const { return starts_.back(); }
  std::size_t events() const { return FirstEventOf(group_sizes_.size()); }
  std::size_t FirstEventOf(std::size_t group) const {
    return starts_[group] - group * kChargeTimeWords;
  }
  const std::vector<std::size_t>& group_sizes() const { return group_sizes_; }

 private:
  std::vector<std::size_t> group_sizes_;
  std::vector<std::size_t> starts_ = {0};
};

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
