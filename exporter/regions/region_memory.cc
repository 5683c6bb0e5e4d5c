#include "exporter/regions/region_memory.h"

#include <algorithm>
#include <numeric>

namespace exporter {
namespace {

std::size_t RecordWords(std::span<const std::size_t> group_sizes) {
  return std::accumulate(group_sizes.begin(), group_sizes.end(),
                         kProbeRecordGroups + kProbeGroupTimes * group_sizes.size());
}

}  // namespace

std::size_t RegionMemory::SizeFor(std::span<const std::size_t> group_sizes) {
  return (kProbeHeaderWords + kProbeMaxRegions * RecordWords(group_sizes)) * sizeof(std::uint64_t);
}

RegionMemory::RegionMemory(std::span<const std::byte> bytes, std::vector<std::size_t> group_sizes)
    : bytes_(bytes),
      group_sizes_(std::move(group_sizes)),
      record_words_(RecordWords(group_sizes_)),
      fresh_(record_words_) {}

std::uint64_t RegionMemory::Word(std::size_t index) const {
  return __atomic_load_n(reinterpret_cast<const std::uint64_t*>(bytes_.data()) + index,
                         __ATOMIC_ACQUIRE);
}

std::size_t RegionMemory::RecordCount() const {
  if (!IsTakenByProbe()) return 0;
  return std::min<std::uint64_t>(Word(kProbeHeaderRecords), kProbeMaxRegions);
}

std::uint64_t RegionMemory::RegionOf(std::size_t record) const {
  return Word(kProbeHeaderWords + record * record_words_ + kProbeRecordRegion);
}

bool RegionMemory::HasTornRecord() const {
  for (std::size_t record = 0; record < RecordCount(); ++record) {
    if (Word(kProbeHeaderWords + record * record_words_ + kProbeRecordSequence) % 2 != 0)
      return true;
  }
  return false;
}

bool RegionMemory::CopyWhole(std::size_t record) {
  constexpr int kMostTries = 64;
  const std::size_t first = kProbeHeaderWords + record * record_words_;
  for (int tries = 0; tries < kMostTries; ++tries) {
    if ((fresh_[kProbeRecordSequence] = Word(first)) % 2 != 0) continue;
    for (std::size_t i = 1; i < record_words_; ++i) fresh_[i] = Word(first + i);
    if (Word(first) == fresh_[kProbeRecordSequence]) return true;
  }
  return false;
}

const RegionMemory::RegionDelta& RegionMemory::Read(std::size_t record) {
  if (last_.size() <= record * record_words_) last_.resize((record + 1) * record_words_);
  const bool is_whole = CopyWhole(record);
  for (std::size_t i = kProbeRecordCalls; i < record_words_; ++i) {
    std::uint64_t& last = last_[record * record_words_ + i];
    // The probe's clock and the kernel's differ by a little, so a time can step back.
    const bool rose = is_whole && static_cast<std::int64_t>(fresh_[i] - last) > 0;
    fresh_[i] = rose ? fresh_[i] - last : 0;
    last += fresh_[i];
  }
  delta_.calls = fresh_[kProbeRecordCalls];
  delta_.packets = fresh_[kProbeRecordPackets];
  delta_.groups.clear();
  std::span<const std::uint64_t> rest = std::span(fresh_).subspan(kProbeRecordGroups);
  for (const std::size_t size : group_sizes_) {
    delta_.groups.push_back(
        {.enabled = rest[0], .running = rest[1], .counts = rest.subspan(kProbeGroupTimes, size)});
    rest = rest.subspan(kProbeGroupTimes + size);
  }
  return delta_;
}

}  // namespace exporter
