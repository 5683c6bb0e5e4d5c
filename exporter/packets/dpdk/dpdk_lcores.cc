#include "absl/strings/str_cat.h"
#include "exporter/packets/dpdk/dpdk_replies.h"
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
WorkerThread ThreadOfLcore(int lcore, const pmu::CpuList& cpus,
                           const std::vector<WorkerThread>& threads) {
  std::vector<const WorkerThread*> on_its_cpus;
  for (const WorkerThread& thread : threads) {
    if (LcoreOf(thread) == lcore) return thread;
    if (!LcoreOf(thread) && !cpus.empty() && thread.cpus == cpus) on_its_cpus.push_back(&thread);
  }
  for (const WorkerThread* thread : on_its_cpus) {
    if (thread->is_main || on_its_cpus.size() == 1) return *thread;
  }
  return {.name = absl::StrCat("dpdk-worker", lcore)};
}

}  // namespace

Report::Workers DpdkLcores::Workers(WorkerKey worker_key) const {
  Report::Workers workers;
  if (worker_key != WorkerKey::kThread && worker_key != WorkerKey::kCpu) return workers;
  const auto add = [&](const WorkerThread& thread, const pmu::CpuList& its_cpus) {
    std::vector<std::string>& keys = workers[thread.name];
    if (worker_key == WorkerKey::kCpu) {
      for (const int cpu : its_cpus) keys.push_back(absl::StrCat(cpu));
    } else if (!thread.folder.empty()) {
      keys.push_back(thread.name);
    }
  };
  for (const WorkerThread& thread : threads) {
    if (LcoreOf(thread)) add(thread, thread.cpus);
  }
  for (const auto& [lcore, ticks] : usage.value_or(DpdkUsage{})) {
    const pmu::CpuList its_cpus = cpus.contains(lcore) ? cpus.at(lcore) : pmu::CpuList{};
    const WorkerThread thread = ThreadOfLcore(lcore, its_cpus, threads);
    const bool is_listed = !thread.folder.empty() && LcoreOf(thread);
    if (ticks.busy_ticks > 0 && !is_listed) add(thread, its_cpus);
  }
  return workers;
}

std::map<std::string, std::string> DpdkLcores::AddTicks(WorkerKey worker_key,
                                                        Report& report) const {
  const char* why_absent = nullptr;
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
  if (why_absent != nullptr)
    report.why_absent[kWorkTicks] = report.why_absent[kWaitTicks] =
        report.why_absent[kLoopTicks] = {Cause::kNoDataplaneCount, why_absent};
  std::map<std::string, std::string> folders;
  for (const auto& [lcore, ticks] : usage.value_or(DpdkUsage{})) {
    const pmu::CpuList its_cpus = cpus.contains(lcore) ? cpus.at(lcore) : pmu::CpuList{};
    const WorkerThread thread = ThreadOfLcore(lcore, its_cpus, threads);
    std::string key = thread.name;
    if (worker_key == WorkerKey::kCpu && its_cpus.size() == 1)
      key = absl::StrCat(*its_cpus.begin());
    // Lcores that share a CPU, or a thread's name, are added up. No one thread then stands for
    // them.
    if (!folders.emplace(key, thread.folder).second) folders[key].clear();
    Report::Counts& counts = report.events.by_key[key].counts;
    counts[kWorkTicks] += ticks.busy_ticks;
    counts[kLoopTicks] += ticks.total_ticks;
  }
  return folders;
}

}  // namespace exporter
