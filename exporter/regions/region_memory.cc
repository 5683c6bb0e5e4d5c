#include "exporter/regions/region_memory.h"

#include <algorithm>
#include <numeric>

namespace exporter {
namespace {

std::size_t SampleWords(std::span<const std::size_t> group_sizes) {
  return std::accumulate(group_sizes.begin(), group_sizes.end(),
                         kProbeGroupTimes * group_sizes.size());
}

}  // namespace

std::size_t RegionMemory::SizeFor(std::span<const std::size_t> group_sizes, bool is_sampled) {
  return probe_memory_bytes(SampleWords(group_sizes), is_sampled);
}

RegionMemory::RegionMemory(std::span<const std::byte> bytes, std::vector<std::size_t> group_sizes,
                           bool is_sampled)
    : bytes_(bytes),
      group_sizes_(std::move(group_sizes)),
      sample_words_(SampleWords(group_sizes_)),
      is_sampled_(is_sampled),
      record_words_(probe_record_words(sample_words_, is_sampled)) {}

std::size_t RegionMemory::FirstWordOf(std::size_t record) const {
  return kProbeHeaderWords + record * record_words_;
}

std::uint64_t RegionMemory::Word(std::size_t index) const {
  return __atomic_load_n(reinterpret_cast<const std::uint64_t*>(bytes_.data()) + index,
                         __ATOMIC_ACQUIRE);
}

std::size_t RegionMemory::RecordCount() const {
  if (!IsTakenByProbe()) return 0;
  return std::min<std::uint64_t>(Word(kProbeHeaderRecords), kProbeMaxRegions);
}

std::uint64_t RegionMemory::RegionOf(std::size_t record) const {
  return Word(FirstWordOf(record) + kProbeRecordRegion);
}

bool RegionMemory::HasTornRecord() const {
  for (std::size_t record = 0; record < RecordCount(); ++record) {
    if (Word(FirstWordOf(record) + kProbeRecordSequence) % 2 != 0) return true;
  }
  return false;
}

bool RegionMemory::CopyWhole(std::size_t record, std::vector<std::uint64_t>& words) const {
  constexpr int kMostTries = 64;
  const std::size_t first = FirstWordOf(record);
  for (int tries = 0; tries < kMostTries; ++tries) {
    if ((words[kProbeRecordSequence] = Word(first)) % 2 != 0) continue;
    for (std::size_t i = 1; i < words.size(); ++i) words[i] = Word(first + i);
    if (Word(first) == words[kProbeRecordSequence]) return true;
  }
  return false;
}

const RegionMemory::RegionDelta& RegionMemory::Read(std::size_t record) {
  auto& [last, gains, delta] = records_[record];
  last.resize(record_words_);
  gains.resize(record_words_);
  const bool is_whole = CopyWhole(record, gains);
  for (std::size_t i = 0; i < gains.size(); ++i) {
    // The probe's clock and the kernel's differ by a little, so a time can step back.
    const bool rose = is_whole && static_cast<std::int64_t>(gains[i] - last[i]) > 0;
    gains[i] = rose ? gains[i] - last[i] : 0;
    last[i] += gains[i];
  }
  std::span<const std::uint64_t> rest = std::span(gains).subspan(kProbeRecordGroups);
  delta.calls = gains[kProbeRecordCalls];
  delta.packets = gains[kProbeRecordPackets];
  delta.words = rest.first(sample_words_);
  delta.stretches = gains[kProbeRecordSequence] / 2;
  delta.nested_stretches = rest[sample_words_ + kProbeExtraNested];
  delta.is_sampled = is_sampled_;
  if (is_sampled_) {
    const std::span<const std::uint64_t> extras = rest.subspan(sample_words_);
    delta.samples = extras[kProbeExtraSamples];
    delta.weights = extras[kProbeExtraWeights];
    delta.sampled_packets = extras[kProbeExtraPackets];
    delta.squared_packets = extras[kProbeExtraSquaredPackets];
    delta.packets_times_time = extras[kProbeExtraPacketsTimesTime];
    delta.long_time = extras[kProbeExtraLongTime];
    delta.least_long_time = extras[kProbeExtraLeastLongTime];
    delta.most_long_time = extras[kProbeExtraMostLongTime];
  }
  delta.groups.clear();
  for (const std::size_t size : group_sizes_) {
    delta.groups.push_back(
        {.enabled = rest[0], .running = rest[1], .counts = rest.subspan(kProbeGroupTimes, size)});
    rest = rest.subspan(kProbeGroupTimes + size);
  }
  return delta;
}

}  // namespace exporter
