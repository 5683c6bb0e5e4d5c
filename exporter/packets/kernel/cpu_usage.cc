#include "exporter/packets/kernel/cpu_usage.h"

#include <unistd.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pmu/base/status.h"

namespace exporter {
namespace {

constexpr const char* kCpuUsage = "cpu-usage";
constexpr const char* kUsedTime = "used-time";

// The kernel times a CPU's idling exactly, and stops that clock for interrupts. The other columns
// of /proc/stat are sampled at its ticks, which an otherwise idle CPU does not have.
class CpuUsageSource final : public CountSource {
 public:
  explicit CpuUsageSource(const SourceContext& context)
      : path_(context.machine.roots.proc + "/stat"), clock_(context.kernel) {}

  void Read(Sink& sink) override {
    if (sink.target.layout->reported.contains(kCpuUsage)) sink.AddEvents(kCpuUsage, Fetch());
  }

 private:
  absl::StatusOr<Report> Fetch() {
    const absl::StatusOr<std::string> text = pmu::ReadFile(path_, 16 << 20);
    if (!text.ok())
      return pmu::Unavailable("cannot read ", path_, ": ", text.status().message(),
                              "; check --path.procfs");
    const double now = static_cast<double>(clock_.Now().count());
    const double unit = 1e9 / static_cast<double>(::sysconf(_SC_CLK_TCK));
    Report report;
    std::map<std::string, Cpu> online;
    for (absl::string_view line : absl::StrSplit(*text, '\n')) {
      if (!absl::ConsumePrefix(&line, "cpu") || absl::StartsWith(line, " ")) continue;
      const std::vector<std::string> words = absl::StrSplit(line, ' ');
      std::uint64_t idle = 0;
      std::uint64_t io_wait = 0;
      if (words.size() < 6 || !absl::SimpleAtoi(words[4], &idle) ||
          !absl::SimpleAtoi(words[5], &io_wait))
        continue;
      const double used = now - unit * static_cast<double>(idle + io_wait);
      Cpu& cpu = online[words[0]] = cpus_.try_emplace(words[0], Cpu{used, used}).first->second;
      cpu.latest =
          std::max(cpu.latest, used);  // The idle time is rounded down, so `used` can fall.
      report.events.by_key[words[0]] = {
          {{kUsedTime, RoundedCount(cpu.latest - cpu.first)}}, false, /*is_worker=*/false};
    }
    cpus_ = std::move(online);
    return report;
  }

  struct Cpu {
    double first = 0;
    double latest = 0;
  };

  const std::string path_;
  pmu::Kernel& clock_;
  std::map<std::string, Cpu> cpus_;
};

}  // namespace

SourceKind CpuUsage() {
  return {.serves = [](const TargetConfig& target) { return target.kind->scope == Scope::kCpu; },
          .make = [](const SourceContext& context) -> std::unique_ptr<CountSource> {
            return std::make_unique<CpuUsageSource>(context);
          },
          .events = {.source = kCpuUsage,
                     .description = "Read from /proc/stat, for a target that has the key cpus.",
                     .events = {{kUsedTime, "Nanoseconds for which the CPU was not idle."}},
                     .advice = "is counted for a CPU; put its bundle on a target with cpus"}};
}

}  // namespace exporter
