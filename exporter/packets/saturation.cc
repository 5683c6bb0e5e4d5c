#include "exporter/packets/saturation.h"

#include <cmath>

#include "exporter/base/ticker.h"
#include "pmu/base/status.h"
#include "pmu/base/thread.h"

namespace exporter {

// A worker has no empty poll long before it is full. From then on it gains room only by spreading
// the fixed cost of a poll over more packets. So it is at its limit once that cost is a small part
// of a poll, or once its batch cannot grow.
void Saturation::Add(const LoadSample& sample) {
  const double available = 1 - sample.waited;
  const double polls = sample.polls.value_or(0);
  const double batch = polls > 0 ? sample.packets / polls : 0;
  const double whole_batch = std::abs(batch - std::round(batch)) < 0.002 ? std::round(batch) : 0;
  const bool is_capped = std::exchange(whole_batch_, whole_batch) == whole_batch && whole_batch > 0;
  const bool has_long_polls = sample.load * sample.seconds >= 20e-6 * polls;
  const bool is_at_limit =
      polls > 0 ? sample.load > 0.85 * available && (batch >= 16 || has_long_polls || is_capped)
                : sample.load > 0.9 * available;
  if (is_at_limit) seconds_ += sample.seconds;
}

namespace {

class SampledSource final : public PacketSource {
 public:
  SampledSource(const SourceContext& context, std::shared_ptr<PacketSource> read,
                std::shared_ptr<PacketSource> sampled)
      : interval_(context.target.packets.sample_interval),
        clock_(context.kernel),
        read_(std::move(read)),
        sampled_(std::move(sampled)) {}

  std::unique_ptr<Change> Prepare(Round& round) override {
    read_->Prepare(round);
    if (WantsDataplaneEvents(round)) {
      if (sampled_ != read_) sampled_->Prepare(round);
      if (!sampler_) sampler_.emplace("pmu-sampler", interval_, [this] { TakeSample(); });
    } else {
      sampler_.reset();
      last_ = {};
    }
    return nullptr;
  }

  void Request() override { read_->Request(); }

  absl::StatusOr<Report> Fetch(Deadline deadline) override {
    PMU_ASSIGN_OR_RETURN(Report report, read_->Fetch(deadline));
    const absl::MutexLock lock(&mutex_);
    Reason& problem = report.why_absent[kSaturatedTime] = problem_;
    if (report.events.period > interval_ * 5 / 2) {
      problem = {
          Cause::kSlowRefresh,
          "VPP refreshes its counts too seldom for sample_interval. Add statseg { update-interval ",
          pmu::Seconds(interval_), " } to its startup.conf, and restart it"};
    }
    if (!problem.ok()) return report;
    report.why_absent.erase(kSaturatedTime);
    if (report.why_absent.contains(kWorkTicks))
      report.why_absent[kSaturatedTime] = report.why_absent[kWorkTicks];
    for (auto& [key, row] : report.events.by_key) {
      if (row.counts.contains(kWorkTicks))
        row.counts[kSaturatedTime] = RoundedCount(1e9 * workers_[key].seconds());
    }
    return report;
  }

 private:
  void TakeSample() {
    // A dataplane that is late now and then makes one long sample of several.
    constexpr int kMostFailures = 10;
    absl::StatusOr<Report> report = sampled_->Sample(In(std::chrono::milliseconds(100)));
    failures_ = report.ok() ? 0 : failures_ + 1;
    const absl::MutexLock lock(&mutex_);
    if (report.ok() || failures_ >= kMostFailures)
      problem_ = Reason::Of(report.status(), Cause::kSourceDown);
    if (!report.ok()) return;
    Report::Sheet& next = report->events;
    next.time = next.time.value_or(clock_.Now());
    if (last_.time && last_.generation == next.generation) AddSample(last_, next);
    last_ = std::move(next);
  }

  void AddSample(const Report::Sheet& last, const Report::Sheet& next) PMU_REQUIRES(mutex_) {
    for (const auto& worker : next.by_key) {
      const auto before = last.by_key.find(worker.first);
      if (before == last.by_key.end()) continue;
      const auto gain = [&](const char* event) -> std::optional<double> {
        const Report::Counts& from = before->second.counts;
        const Report::Counts& to = worker.second.counts;
        if (!from.contains(event) || !to.contains(event)) return std::nullopt;
        return static_cast<double>(to.at(event)) - static_cast<double>(from.at(event));
      };
      const double loop = gain(kLoopTicks).value_or(0);
      if (loop <= 0) continue;
      workers_[worker.first].Add({.seconds = pmu::Seconds(*next.time - *last.time),
                                  .load = gain(kWorkTicks).value_or(0) / loop,
                                  .waited = gain(kWaitTicks).value_or(0) / loop,
                                  .packets = gain(kPacketCount).value_or(0),
                                  .polls = gain(kPolls)});
    }
  }

  const pmu::Nanos interval_;
  pmu::Kernel& clock_;
  const std::shared_ptr<PacketSource> read_;
  const std::shared_ptr<PacketSource> sampled_;
  Report::Sheet last_;  // These two belong to the sampler's thread.
  int failures_ = 0;
  absl::Mutex mutex_;
  std::map<std::string, Saturation> workers_ ABSL_GUARDED_BY(mutex_);
  Reason problem_ ABSL_GUARDED_BY(mutex_);
  std::optional<Ticker> sampler_;  // It uses the others, so it ends first.
};

}  // namespace

std::unique_ptr<CountSource> WithSaturation(const SourceContext& context,
                                            std::shared_ptr<PacketSource> read,
                                            std::shared_ptr<PacketSource> sampled) {
  return std::make_unique<SampledSource>(context, std::move(read), std::move(sampled));
}

}  // namespace exporter
