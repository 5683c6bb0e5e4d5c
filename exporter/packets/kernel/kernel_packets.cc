#include "exporter/packets/kernel/kernel_packets.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/status.h"
#include "pmu/machine/topology.h"

namespace exporter {
namespace {

absl::StatusOr<std::string> ReadProcFile(const std::string& path) {
  absl::StatusOr<std::string> text = pmu::ReadFile(path, 16 << 20);
  if (text.ok()) return text;
  return absl::UnavailableError(
      absl::StrCat("cannot read ", path, ": ", text.status().message(), "; check --path.procfs"));
}

}  // namespace

absl::StatusOr<PacketReading> KernelPackets::Read(Deadline /*deadline*/) {
  constexpr std::size_t kCpuColumn = 12;
  const absl::MutexLock lock(&mutex_);
  const std::string path = roots_.proc + "/net/softnet_stat";
  const absl::StatusOr<std::string> text = ReadProcFile(path);
  PMU_RETURN_IF_ERROR(text.status());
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

absl::StatusOr<PacketReading> InterfacePackets::Read(Deadline /*deadline*/) {
  const absl::StatusOr<std::string> text = ReadProcFile(roots_.proc + "/net/dev");
  PMU_RETURN_IF_ERROR(text.status());
  std::vector<std::string> names;
  std::vector<std::uint64_t> counts;
  for (const absl::string_view line : absl::StrSplit(*text, '\n')) {
    // A line has a name, and then the bytes and packets received. A heading has no number there.
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(": "), absl::SkipEmpty());
    if (std::uint64_t count = 0; words.size() > 2 && absl::SimpleAtoi(words[2], &count)) {
      names.emplace_back(words[0]);
      counts.push_back(count);
    }
  }
  const absl::StatusOr<std::vector<bool>> selected = SelectInterfaces(config_.interfaces, names);
  PMU_RETURN_IF_ERROR(selected.status());
  RestartDetector::Parts parts;
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if ((*selected)[i]) total += parts[names[i]] = counts[i];
  }
  return PacketReading{.generation = restarts_.Update(std::move(parts)), .total = total};
}

}  // namespace exporter
