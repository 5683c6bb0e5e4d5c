#include "exporter/packets/kernel/kernel_packets.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/machine/topology.h"

namespace exporter {
namespace {

absl::StatusOr<std::string> ReadProcFile(const std::string& path) {
  absl::StatusOr<std::string> text = pmu::ReadFile(path, 16 << 20);
  if (text.ok()) return text;
  return pmu::Unavailable("cannot read ", path, ": ", text.status().message(),
                          "; check --path.procfs");
}

absl::StatusOr<FramesByInterface> ReadFrames(const std::string& proc_folder) {
  PMU_ASSIGN_OR_RETURN(const std::string text, ReadProcFile(proc_folder + "/net/dev"));
  FramesByInterface frames;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    // A line has a name, and then the bytes and packets received. A heading has no number there.
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(": "), absl::SkipEmpty());
    if (std::uint64_t count = 0; words.size() > 2 && absl::SimpleAtoi(words[2], &count))
      frames.emplace(words[0], count);
  }
  return frames;
}

}  // namespace

std::unique_ptr<Change> KernelPackets::Prepare(Round& /*round*/) {
  // The listing takes a lock that all changes of the network need, so it is made seldom.
  std::optional<std::vector<std::string>> xdp_interfaces;
  if (std::chrono::steady_clock::now() >= xdp_listing_due_) {
    xdp_interfaces = ListXdpInterfaces();
    xdp_listing_due_ = In(std::chrono::minutes(1));
  }
  const absl::MutexLock lock(&mutex_);
  if (xdp_interfaces) xdp_interfaces_ = *std::move(xdp_interfaces);
  // The kernel's counts have 32 bits. Reading them at each discovery means that no wrap goes
  // unseen, however rare scrapes are. That interrupts no CPU.
  ReadPasses().IgnoreError();
  return nullptr;
}

absl::StatusOr<Report> KernelPackets::Fetch(Deadline /*deadline*/) {
  constexpr absl::string_view kAdvice = ". To count all frames, use packets: {interfaces: [NAME]}";
  const absl::MutexLock lock(&mutex_);
  absl::StatusOr<Report> report = ReadPasses();
  PMU_RETURN_IF_ERROR(report.status());
  std::uint64_t passes = 0;
  for (const auto& [cpu, count] : totals_) passes += count;
  // The passes are the whole host's. In a pod, only the first process has the host's interfaces.
  bool is_bypassed = false;
  for (const std::string& folder : {roots_.proc, roots_.proc + "/1"})
    is_bypassed |=
        bypasses_[folder].IsBypassed(ReadFrames(folder).value_or(FramesByInterface{}), passes);
  if (is_bypassed) {
    ++generation_;
    return absl::FailedPreconditionError(
        absl::StrCat("nearly all frames bypass the kernel's receive path, as they do under XDP, so "
                     "the kernel's packet counts do not reflect the CPUs' work",
                     kAdvice));
  }
  report->packets.generation = generation_;
  if (!xdp_interfaces_.empty()) {
    report->doubts.push_back(absl::StrCat(
        "frames that the XDP program on ", pmu::FirstFew(xdp_interfaces_),
        " drops or redirects are not counted, so their cost is charged to the other packets",
        kAdvice));
  }
  return report;
}

absl::StatusOr<Report> KernelPackets::ReadPasses() {
  constexpr std::size_t kCpuColumn = 12;
  const std::string path = roots_.proc + "/net/softnet_stat";
  PMU_ASSIGN_OR_RETURN(const std::string text, ReadProcFile(path));
  Report report;
  std::optional<pmu::CpuList> online;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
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
    if (cpu < 0 || !absl::SimpleHexAtoi(columns[0], &count))
      return pmu::Unavailable(path, " does not match the online CPUs");
    std::uint32_t& last = last_counts_.emplace(cpu, count).first->second;
    totals_[cpu] += count - last;
    last = count;
    report.packets.Set(absl::StrCat(cpu), kPacketCount, totals_[cpu]);
  }
  return report;
}

absl::StatusOr<Report> InterfacePackets::Fetch(Deadline /*deadline*/) {
  PMU_ASSIGN_OR_RETURN(const FramesByInterface frames, ReadFrames(roots_.proc));
  const std::vector names = pmu::Mapped(frames, [](const auto& entry) { return entry.first; });
  PMU_ASSIGN_OR_RETURN(const std::vector<bool> selected,
                       SelectInterfaces(config_.interfaces, names));
  RestartDetector::Parts parts;
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (selected[i]) total += parts[names[i]] = frames.at(names[i]);
  }
  return Report{.packets = {.generation = restarts_.Update(std::move(parts)),
                            .total = {{kPacketCount, total}}}};
}

}  // namespace exporter
