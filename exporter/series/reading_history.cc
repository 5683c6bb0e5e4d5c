#include "exporter/series/reading_history.h"

#include <algorithm>

namespace exporter {

void ReadingHistory::Add(Record record) {
  Set(kPrevious, latest());
  Set(kLatest, record);
}

void ReadingHistory::SlideWindow(pmu::Nanos window) {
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

void ReadingHistory::Restart(TimeRange range) {
  if (range == TimeRange::kWindow) records_.resize((kWindow + 1) * width_);
  Set(PositionOf(range), latest());
}

void ReadingHistory::RestartAll() {
  for (const TimeRange range : {TimeRange::kWindow, TimeRange::kSinceReset, TimeRange::kLatest})
    Restart(range);
}

void ReadingHistory::Set(std::size_t position, Record record) {
  std::copy(record.begin(), record.end(), &records_[position * width_]);
}

}  // namespace exporter
