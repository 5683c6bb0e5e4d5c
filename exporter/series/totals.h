#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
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

// Stops at the largest value. Another process can report any count, and a total that wrapped would
// seem to have restarted.
inline void SaturatingAdd(std::uint64_t& total, std::uint64_t increase) {
  if (__builtin_add_overflow(total, increase, &total)) total = ~std::uint64_t{0};
}

inline std::uint64_t RoundedCount(double count) {
  return static_cast<std::uint64_t>(std::clamp(std::round(count), 0.0, 1.8e19));
}

// What one source has counted for one bundle on one series, by that source's clock. Increases come
// at any time. A reading records the totals in the history, from which ratios are made.
class Totals {
 public:
  explicit Totals(std::size_t slots)
      : slots_(slots), values_(kCounts + 3 * slots), history_(kCounts + slots) {}

  void Add(RecordField field, std::uint64_t increase) { SaturatingAdd(values_[field], increase); }
  void Set(RecordField field, std::uint64_t value) { values_[field] = value; }
  void AddCount(std::size_t slot, std::uint64_t scaled, std::uint64_t raw) {
    SaturatingAdd(values_[kCounts + slot], scaled);
    SaturatingAdd(values_[RawAt(slot)], raw);
  }

  // Something went uncounted since the last reading, so no ratio may reach back over the next one.
  void MarkGap() { has_gap_ = true; }
  // Takes back what a count has gained since the last reading.
  void Withhold(std::size_t slot) {
    values_[kCounts + slot] = history_.latest()[kCounts + slot];
    MarkGap();
  }

  // Both take over from the totals of an earlier plan.
  void CopyTimes(const Totals& old) { std::copy_n(old.values_.begin(), kCounts, values_.begin()); }
  void CopyCount(std::size_t slot, const Totals& old, std::size_t old_slot) {
    AddCount(slot, old.values_[kCounts + old_slot], old.raw_count(old_slot));
    values_[BirthAt(slot)] = old.values_[old.BirthAt(old_slot)];
  }

  // Records the totals, and forgets a gap.
  void Record() {
    history_.Add(std::span(values_).first(kCounts + slots_));
    has_gap_ = had_gap_ = false;
  }
  // The same, and all ratios start from here.
  void Restart() {
    Record();
    history_.RestartAll();
  }
  // Without a window, only the other ranges are kept.
  void EndReading(std::optional<pmu::Nanos> window) {
    const bool has_gap = has_gap_;
    Record();
    had_gap_ = has_gap;
    if (has_gap) return history_.RestartAll();
    // A new epoch resets, or `show statistics` would lack per-packet figures until the user does.
    const std::uint64_t epoch = values_[kEpoch];
    if (epoch != 0 && epoch != history_.Baseline(TimeRange::kSinceReset)[kEpoch])
      history_.Restart(TimeRange::kSinceReset);
    if (window) history_.SlideWindow(*window);
  }

  // For each slot, as Count::birth. Zero while it has none.
  std::span<std::uint64_t> births() { return std::span(values_).last(slots_); }

  std::uint64_t total(std::size_t field) const { return values_[field]; }
  std::uint64_t unrecorded(std::size_t field) const {
    return total(field) - history_.latest()[field];
  }
  std::uint64_t raw_count(std::size_t slot) const { return values_[RawAt(slot)]; }
  ReadingHistory& history() { return history_; }
  const ReadingHistory& history() const { return history_; }
  bool had_gap() const { return had_gap_; }  // In the last reading.

  bool lacks_baseline = false;  // The source did not answer when the bundle began.

 private:
  std::size_t RawAt(std::size_t slot) const { return kCounts + slots_ + slot; }
  std::size_t BirthAt(std::size_t slot) const { return RawAt(slot) + slots_; }

  std::uint32_t slots_;
  bool has_gap_ = false;
  bool had_gap_ = false;
  std::vector<std::uint64_t> values_;  // A Record, then each slot's unscaled count, then its birth.
  ReadingHistory history_;
};

}  // namespace exporter
