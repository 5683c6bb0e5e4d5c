#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "pmu/perf/kernel.h"

namespace exporter {

// The stretch of time that figures cover.
enum class TimeRange {
  kWindow,      // Counts are totals, and ratios cover the window.
  kSinceReset,  // Both cover the time since counting began, or since `reset`.
  kLatest,      // Both cover the time between the last two readings.
};

// Totals at one moment: these fields, and then a count for each slot of a plan. The epoch is that
// of the packets, as in ReportedCount.
using Record = std::span<const std::uint64_t>;
enum RecordField : std::size_t { kTime, kEpoch, kPackets, kCalls, kEnabled, kRunning, kCounts };

// The latest record of one bundle on one series, and an earlier one, the baseline, for each
// TimeRange. All lie in one vector, because a host can have a hundred thousand histories.
class ReadingHistory {
 public:
  explicit ReadingHistory(std::size_t width) : width_(width), records_((kWindow + 1) * width) {}

  void Add(Record record) {
    Set(kPrevious, latest());
    Set(kLatest, record);
  }

  // Moves the window's baseline up to the newest kept record that is at least `window` old.
  void SlideWindow(pmu::Nanos window) {
    // Keeping only so many records of a window bounds the memory, however often scrapes come.
    constexpr int kKeptPerWindow = 16;
    const auto age = [this](std::size_t position) {
      return pmu::Nanos(latest()[kTime] - At(position)[kTime]);
    };
    const auto start_of = [this](std::size_t position) {
      return records_.begin() + static_cast<std::ptrdiff_t>(position * width_);
    };
    std::size_t baseline = kWindow;
    while (baseline + 1 < size() && age(baseline + 1) >= window) ++baseline;
    records_.erase(start_of(kWindow), start_of(baseline));
    if (age(size() - 1) < window / kKeptPerWindow) return;
    records_.reserve(records_.size() + width_);  // Without this, resize would double the capacity.
    records_.resize(records_.size() + width_);
    Set(size() - 1, latest());
  }

  // Makes the latest record the baseline of one range, or of all.
  void Restart(TimeRange range) {
    if (range == TimeRange::kWindow) records_.resize((kWindow + 1) * width_);
    Set(PositionOf(range), latest());
  }
  void RestartAll() {
    for (const TimeRange range : {TimeRange::kWindow, TimeRange::kSinceReset, TimeRange::kLatest})
      Restart(range);
  }

  Record latest() const { return At(kLatest); }
  Record Baseline(TimeRange range) const { return At(PositionOf(range)); }

 private:
  // After kWindow come the records that will be the window's baseline later, oldest first.
  enum Position : std::size_t { kLatest, kPrevious, kReset, kWindow };

  static Position PositionOf(TimeRange range) {
    if (range == TimeRange::kWindow) return kWindow;
    return range == TimeRange::kLatest ? kPrevious : kReset;
  }
  std::size_t size() const { return records_.size() / width_; }
  Record At(std::size_t position) const { return {&records_[position * width_], width_}; }
  void Set(std::size_t position, Record record) {
    std::ranges::copy(record, &records_[position * width_]);
  }

  std::size_t width_;
  std::vector<std::uint64_t> records_;
};

}  // namespace exporter
