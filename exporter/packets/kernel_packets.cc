#include "exporter/packets/kernel_packets.h"

#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/machine/topology.h"

namespace exporter {

absl::StatusOr<PacketReading> KernelPackets::Read(Deadline /*deadline*/) {
  constexpr std::size_t kCpuColumn = 12;
  const absl::MutexLock lock(&mutex_);
  const std::string path = roots_.proc + "/net/softnet_stat";
  const absl::StatusOr<std::string> text = pmu::ReadFile(path, 4 << 20);
  if (!text.ok()) {
    return absl::UnavailableError(
        absl::StrCat("cannot read ", path, ": ", text.status().message(), "; check --path.procfs"));
  }
  PacketReading reading;
  std::optional<pmu::CpuList> online;
  for (const absl::string_view line : absl::StrSplit(*text, '\n', absl::SkipWhitespace())) {
    const std::vector<absl::string_view> columns = absl::StrSplit(line, ' ', absl::SkipEmpty());
    int cpu = -1;
    if (columns.size() <= kCpuColumn) {
      // Before Linux 5.10 a row does not name its CPU, and offline CPUs have none.
      if (!online) online = pmu::ReadOnlineCpus(roots_);
      if (!online->empty()) cpu = online->extract(online->begin()).value();
    } else if (!absl::SimpleHexAtoi(columns[kCpuColumn], &cpu)) {
      cpu = -1;
    }
    std::uint32_t count = 0;
    if (cpu < 0 || !absl::SimpleHexAtoi(columns[0], &count)) {
      return absl::UnavailableError(absl::StrCat(path, " does not match the online CPUs"));
    }
    std::uint32_t& last = last_counts_.emplace(cpu, count).first->second;
    reading.by_instance[absl::StrCat(cpu)] = totals_[cpu] += count - std::exchange(last, count);
  }
  return reading;
}

}  // namespace exporter
