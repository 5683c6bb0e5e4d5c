#include "exporter/bpf/charging/charge_format.h"

#include <cstring>

namespace exporter {

RowFormat::RowFormat(std::vector<std::size_t> group_sizes) : group_sizes_(std::move(group_sizes)) {
  for (const std::size_t size : group_sizes_) starts_.push_back(words() + kChargeTimeWords + size);
}

pmu::GroupDelta RowFormat::Of(Words row, std::size_t group) const {
  const Words own = row.subspan(starts_[group], kChargeTimeWords + group_sizes_[group]);
  return {.enabled = own[0] + own[1], .running = own[0], .counts = own.subspan(kChargeTimeWords)};
}

ChargeCpu CpuStates::Of(std::size_t cpu) const {
  ChargeCpu state{};
  std::memcpy(&state, &data_.at(cpu * words_), sizeof state);
  return state;
}

Words CpuStates::BaselineOf(std::size_t cpu) const {
  return Words(data_).subspan(cpu * words_, words_).subspan(sizeof(ChargeCpu) / 8);
}

std::uint64_t CpuStates::Sum(__u64 ChargeCpu::*field) const {
  std::uint64_t sum = 0;
  for (std::size_t cpu = 0; cpu < size(); ++cpu) sum += Of(cpu).*field;
  return sum;
}

}  // namespace exporter
