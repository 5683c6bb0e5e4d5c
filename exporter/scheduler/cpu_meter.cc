#include <unistd.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "exporter/scheduler/scheduler_events.h"
#include "exporter/scheduler/time_meters.h"

namespace exporter {
namespace {

// The kernel times a CPU's idling exactly, and stops that clock for interrupts. The other columns
// of /proc/stat are sampled at its ticks, which an otherwise idle CPU does not have.
class CpuTimeMeter final : public Meter {
 public:
  explicit CpuTimeMeter(const pmu::Roots& roots) : path_(roots.proc + "/stat") {}

  void Refresh(pmu::Nanos now) override {
    now_ = now;
    idle_times_.reset();
  }

  std::unique_ptr<InstanceMeter> Start(const Instance& cpu, DeltaAccumulator& counts) override {
    auto meter = std::make_unique<OfCpu>(*this, cpu.key);
    meter->Read(counts);
    return meter;
  }

 private:
  class OfCpu final : public InstanceMeter {
   public:
    OfCpu(CpuTimeMeter& all, std::string cpu) : all_(all), cpu_(std::move(cpu)) {}

    void Read(DeltaAccumulator& counts) override {
      const auto idle = all_.IdleTimes().find(cpu_);
      if (idle == all_.IdleTimes().end()) {
        last_.reset();
        return counts.MarkLack(kUsedTime, {Cause::kNoSchedulerTimes, all_.path_,
                                           " has no line for CPU ", cpu_, "; check --path.procfs"});
      }
      // The idle time is rounded down, so this can fall.
      const std::int64_t used = all_.now_.count() - idle->second;
      const std::int64_t before = last_.value_or(used);
      last_ = std::max(before, used);
      counts.AddReported(kUsedTime, *last_ - before);
    }

   private:
    CpuTimeMeter& all_;
    const std::string cpu_;
    std::optional<std::int64_t> last_;
  };

  const std::map<std::string, std::int64_t>& IdleTimes() {
    if (idle_times_) return *idle_times_;
    idle_times_.emplace();
    const std::int64_t unit = 1'000'000'000 / ::sysconf(_SC_CLK_TCK);
    const std::string text = pmu::ReadFile(path_, 16 << 20).value_or("");
    for (absl::string_view line : absl::StrSplit(text, '\n')) {
      if (!absl::ConsumePrefix(&line, "cpu")) continue;
      const std::vector<absl::string_view> words = absl::StrSplit(line, ' ');
      std::int64_t idle = 0;
      std::int64_t io_wait = 0;
      if (words.size() >= 6 && absl::SimpleAtoi(words[4], &idle) &&
          absl::SimpleAtoi(words[5], &io_wait))
        idle_times_->emplace(words[0], unit * (idle + io_wait));
    }
    return *idle_times_;
  }

  const std::string path_;
  pmu::Nanos now_{};
  std::optional<std::map<std::string, std::int64_t>> idle_times_;  // None until they are needed.
};

}  // namespace

std::unique_ptr<Meter> MakeCpuTimeMeter(const pmu::Roots& roots) {
  return std::make_unique<CpuTimeMeter>(roots);
}

}  // namespace exporter
