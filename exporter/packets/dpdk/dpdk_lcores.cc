#include "exporter/packets/dpdk/dpdk_lcores.h"

#include "absl/strings/str_cat.h"
#include "re2/re2.h"

namespace exporter {
namespace {

std::optional<int> LcoreOf(const WorkerThread& thread) {
  static const RE2 kName(R"((?:lcore-worker-|rte-worker-|dpdk-worker)(\d{1,5}))");
  int lcore = 0;
  return RE2::FullMatch(thread.name, kName, &lcore) ? std::optional(lcore) : std::nullopt;
}

// The main lcore keeps the program's name, and a program may rename its workers. Those are told by
// their CPUs. DPDK's own helpers may share the main lcore's, so the main thread goes first.
std::string ThreadOfLcore(int lcore, const pmu::CpuList& cpus,
                          const std::vector<WorkerThread>& threads) {
  std::vector<const WorkerThread*> on_its_cpus;
  for (const WorkerThread& thread : threads) {
    if (LcoreOf(thread) == lcore) return thread.name;
    if (!LcoreOf(thread) && !cpus.empty() && thread.cpus == cpus) on_its_cpus.push_back(&thread);
  }
  for (const WorkerThread* thread : on_its_cpus) {
    if (thread->is_main || on_its_cpus.size() == 1) return thread->name;
  }
  return absl::StrCat("dpdk-worker", lcore);
}

}  // namespace

std::vector<WorkerThread> DpdkLcores::NamedWorkers() const {
  std::vector<WorkerThread> workers = threads;
  std::erase_if(workers, [](const WorkerThread& thread) { return !LcoreOf(thread); });
  return workers;
}

void DpdkLcores::AddTicks(PacketConfig::Instances instances, DataplaneReading& reading) const {
  std::string& why_absent = reading.why_absent[pmu::kWorkTicks];
  if (!usage) {
    why_absent =
        "DPDK reports its workers' busy and total ticks only from release 23.03 on. Upgrade DPDK, "
        "and start testpmd with --record-core-cycles; any other program must call "
        "rte_lcore_register_usage_cb";
  } else if (usage->empty()) {
    why_absent =
        "the program does not report its workers' busy and total ticks to DPDK. Start testpmd with "
        "--record-core-cycles; any other program must call rte_lcore_register_usage_cb";
  }
  reading.why_absent[pmu::kLoopTicks] = why_absent;
  for (const auto& [lcore, ticks] : usage.value_or(DpdkUsage{})) {
    const pmu::CpuList its_cpus = cpus.contains(lcore) ? cpus.at(lcore) : pmu::CpuList{};
    std::string key = ThreadOfLcore(lcore, its_cpus, threads);
    if (instances == PacketConfig::Instances::kCpus && its_cpus.size() == 1)
      key = absl::StrCat(*its_cpus.begin());
    // Lcores that share a CPU, or a thread's name, are added up.
    DataplaneCounts& counts = reading.by_instance[key].counts;
    counts[pmu::kWorkTicks] = counts[pmu::kWorkTicks].value_or(0) + ticks.busy_ticks;
    counts[pmu::kLoopTicks] = counts[pmu::kLoopTicks].value_or(0) + ticks.total_ticks;
  }
}

}  // namespace exporter
