#include "exporter/serve/process_metrics.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "exporter/serve/text_format.h"
#include "pmu/base/files.h"

namespace exporter {
namespace {

template <typename Number>
void AppendProcessFamily(absl::string_view name, absl::string_view help, Number value,
                         std::string& text) {
  text += FamilyHeader(name, absl::EndsWith(name, "_total") ? "counter" : "gauge", help);
  absl::StrAppend(&text, name, " ");
  AppendValue(value, text);
}

double ClockSeconds(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec * 1'000'000'000 + time.tv_nsec) / 1e9;
}

}  // namespace

ProcessMetrics::ProcessMetrics()
    : memory_(::open("/proc/self/statm", O_RDONLY | O_CLOEXEC)),
      descriptors_(::open("/proc/self/fd", O_RDONLY | O_CLOEXEC | O_DIRECTORY)) {
  // The 22nd field is the start in ticks since boot. The second, the name, may hold spaces.
  const std::string stat = pmu::ReadValue("/proc/self/stat");
  const std::vector<std::string> fields = absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ');
  double ticks = 0;
  if (fields.size() <= 20 || !absl::SimpleAtod(fields[20], &ticks)) return;
  const double boot = ClockSeconds(CLOCK_REALTIME) - ClockSeconds(CLOCK_BOOTTIME);
  const auto per_second = static_cast<double>(::sysconf(_SC_CLK_TCK));
  AppendProcessFamily("process_start_time_seconds", "When the exporter started, in Unix time.",
                      std::round(boot * per_second + ticks) / per_second, start_family_);
}

void ProcessMetrics::AppendTo(std::string& text) const {
  text += start_family_;
  AppendProcessFamily("process_cpu_seconds_total", "CPU time of the exporter, user and system.",
                      ClockSeconds(CLOCK_PROCESS_CPUTIME_ID), text);
  std::array<char, 64> pages{};
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  if (::pread(memory_.get(), pages.data(), pages.size() - 1, 0) > 0 &&
      std::sscanf(pages.data(), "%" SCNu64 " %" SCNu64, &mapped, &resident) == 2) {
    AppendProcessFamily("process_virtual_memory_bytes", "Address space in use.",
                        mapped * ::getpagesize(), text);
    AppendProcessFamily("process_resident_memory_bytes", "Resident memory.",
                        resident * ::getpagesize(), text);
  }
  // From Linux 6.2 the folder's size is the number of descriptors. Listing it is slow, as there is
  // one for each event on each instance.
  if (struct stat folder{}; ::fstat(descriptors_.get(), &folder) == 0) {
    std::int64_t open = folder.st_size;
    if (open == 0 && pmu::VisitDirectory("/proc/self/fd", [&](const dirent&) { ++open; })) --open;
    if (open > 0) AppendProcessFamily("process_open_fds", "Open descriptors.", open, text);
  }
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0)
    AppendProcessFamily("process_max_fds", "The limit on descriptors.", limit.rlim_cur, text);
  if (rlimit limit{}; ::getrlimit(RLIMIT_AS, &limit) == 0) {
    AppendProcessFamily("process_virtual_memory_max_bytes", "The limit on address space.",
                        limit.rlim_cur, text);
  }
}

}  // namespace exporter
