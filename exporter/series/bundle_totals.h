#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "exporter/plan/bundle_plan.h"
#include "pmu/perf/kernel.h"

namespace exporter {

// The stretch of time that figures cover.
enum class TimeRange {
  kWindow,      // Counts are totals, and ratios cover the window.
  kSinceReset,  // Both cover the time since counting began, or since `reset`.
  kLatest,      // Both cover the time between the last two readings.
};

// Another process can report any count, and a total that wrapped would fall.
inline void AddTo(std::uint64_t& total, std::uint64_t delta) {
  if (__builtin_add_overflow(total, delta, &total)) total = ~std::uint64_t{0};
}

// What an instance had handled at some moment.
struct PacketCounts {
  std::uint64_t epoch = 0;  // Zero if unknown. Packets of different epochs cannot be subtracted.
  std::uint64_t packets = 0;
  std::uint64_t calls = 0;
};

// The totals of one bundle on one series, and enough of their past for each TimeRange.
class BundleTotals {
 public:
  // A record is these, and then a count for each of Bundle::counters.
  enum Field : std::size_t { kTime, kEpoch, kPackets, kCalls, kEnabled, kRunning, kCounts };
  using Record = std::span<const std::uint64_t>;

  explicit BundleTotals(std::shared_ptr<const BundlePlan> plan);

  // Carries on under another plan. A total lasts if its counter keeps its name and event.
  void Adopt(std::shared_ptr<const BundlePlan> plan);

  // A feed is a group's share that adds to this tally.
  void Attach() { ++feeds_; }
  void Detach() { --feeds_; }

  void AddTimes(std::uint64_t enabled, std::uint64_t running);
  // This reading's counts make up for so much enabled time of earlier ones.
  void AddArrears(std::uint64_t enabled) { AddTo(arrears_, enabled); }
  void AddCount(std::size_t counter, std::uint64_t scaled, std::uint64_t raw) {
    AddTo(records_[kCounts + counter], scaled);
    AddTo(raw_[counter], raw);
  }

  // Something went uncounted since the last reading, so no ratio may reach back over it.
  void Interrupt(bool is_starved);

  // Ends a change of feeds. A tally that begins to count takes its first record here.
  void TakeBaseline(pmu::Nanos now, const PacketCounts& traffic);

  // Ends a reading.
  void EndReading(pmu::Nanos now, const PacketCounts& traffic, pmu::Nanos window);

  // Starts TimeRange::kSinceReset anew from the last reading.
  void Reset() { Copy(kLatest, kMark); }

  const BundlePlan& plan() const { return *plan_; }
  bool is_fed() const { return feeds_ > 0; }
  bool was_read() const { return was_read_; }  // In the last reading.
  bool is_starved() const { return is_starved_; }
  Record latest() const { return At(kLatest); }
  Record Base(TimeRange span) const;
  std::span<const std::uint64_t> raw() const { return raw_; }

 private:
  // The order of records. The window's follow, oldest first.
  enum Slot : std::size_t { kTotals, kLatest, kPrevious, kMark, kHistory };

  std::size_t width() const { return kCounts + raw_.size(); }
  std::size_t size() const { return records_.size() / width(); }
  Record At(std::size_t slot) const { return Record(records_).subspan(slot * width(), width()); }
  void Copy(std::size_t from, std::size_t to);
  void TakeLatest(pmu::Nanos now, const PacketCounts& traffic);
  void Restart();
  void SlideWindow(pmu::Nanos window);

  std::shared_ptr<const BundlePlan> plan_;
  std::vector<std::uint64_t> raw_;
  std::vector<std::uint64_t> records_;
  int feeds_ = 0;
  std::uint64_t arrears_ = 0;
  bool is_live_ = false;  // Its history can be carried on.
  bool has_news_ = false;
  bool has_gap_ = false;
  bool starves_ = false;
  bool was_read_ = false;
  bool is_starved_ = false;
};

}  // namespace exporter
