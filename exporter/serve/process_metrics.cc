#include "exporter/serve/process_metrics.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cmath>
#include <cstdlib>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "pmu/base/files.h"
#include "pmu/perf/kernel.h"

namespace exporter {

ProcessMetrics::ProcessMetrics()
    : memory_(::open("/proc/self/statm", O_RDONLY | O_CLOEXEC)),
      descriptors_(::open("/proc/self/fd", O_RDONLY | O_CLOEXEC | O_DIRECTORY)) {
  // The 22nd field is the start in ticks since boot. The second, the name, may hold spaces.
  const std::string stat = pmu::ReadValue("/proc/self/stat");
  const std::vector<std::string> fields = absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ');
  double ticks = 0;
  if (fields.size() <= 20 || !absl::SimpleAtod(fields[20], &ticks)) return;
  const double boot = pmu::Seconds(pmu::TimeOn(CLOCK_REALTIME) - pmu::TimeOn(CLOCK_BOOTTIME));
  const auto per_second = static_cast<double>(::sysconf(_SC_CLK_TCK));
  LoneSeries("process_start_time_seconds", "When the exporter started, in Unix time.")
      .Append(std::round(boot * per_second + ticks) / per_second, start_family_);
}

void ProcessMetrics::AppendTo(std::string& text) const {
  text += start_family_;
  cpu_seconds_.Append(pmu::Seconds(pmu::TimeOn(CLOCK_PROCESS_CPUTIME_ID)), text);
  std::array<char, 64> pages{};
  if (::pread(memory_.get(), pages.data(), pages.size() - 1, 0) > 0) {
    char* next = pages.data();
    virtual_bytes_.Append(std::strtoull(next, &next, 10) * ::getpagesize(), text);
    resident_bytes_.Append(std::strtoull(next, &next, 10) * ::getpagesize(), text);
  }
  // From Linux 6.2 the folder's size is the number of descriptors. Listing it is slow, as there is
  // one for each event on each instance.
  if (struct stat folder{}; ::fstat(descriptors_.get(), &folder) == 0) {
    std::int64_t open = folder.st_size;
    if (open == 0 && pmu::VisitDirectory("/proc/self/fd", [&](const dirent&) { ++open; })) --open;
    if (open > 0) open_descriptors_.Append(open, text);
  }
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) == 0) max_descriptors_.Append(limit.rlim_cur, text);
  if (::getrlimit(RLIMIT_AS, &limit) == 0) max_virtual_bytes_.Append(limit.rlim_cur, text);
}

}  // namespace exporter
