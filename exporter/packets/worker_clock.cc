#include "exporter/packets/worker_clock.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "exporter/discover/cpu_times.h"

namespace exporter {

std::vector<WorkerThread> ReadWorkerThreads(const pmu::Roots& roots, pid_t pid) {
  const std::string tasks = absl::StrCat(roots.proc, "/", pid, "/task/");
  std::vector<WorkerThread> threads;
  for (const std::string& tid : pmu::ListDirectory(tasks)) {
    const std::string cpus =
        pmu::FieldOf(pmu::ReadValue(tasks + tid + "/status"), "Cpus_allowed_list");
    threads.push_back({.name = pmu::ReadValue(tasks + tid + "/comm"),
                       .folder = tasks + tid,
                       .cpus = pmu::ParseCpuList(cpus).value_or(pmu::CpuList{}),
                       .is_main = tid == absl::StrCat(pid)});
  }
  return threads;
}

std::optional<CpuShare> WorkerClock::Advance(const std::string& folder, pmu::Nanos now) {
  if (folder != folder_ && !folder.empty())
    schedstat_ = pmu::UniqueFd(::open((folder + "/schedstat").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 80> line{};
  if (!folder.empty() && ::pread(schedstat_.get(), line.data(), line.size() - 1, 0) < 0) line = {};
  const std::optional<Schedstat> times = ParseSchedstat(line.data());
  if (!times) {
    folder_.clear();
    return std::nullopt;
  }
  const auto ran = static_cast<std::int64_t>(times->used);
  const auto waited = static_cast<std::int64_t>(times->delayed);
  const std::int64_t elapsed = (now - std::exchange(at_, now)).count();
  const std::int64_t new_wait = waited - std::exchange(waited_, waited);
  if (std::exchange(folder_, folder) != folder || ran < ran_) {
    ran_ = ran;
    HasSlept();
    return std::nullopt;
  }
  if (elapsed <= 0) return CpuShare{};
  // The kernel books a running thread's time at its ticks, which on a nohz_full CPU are a second
  // apart. So run time that does not fit now is kept for a call that finds too little.
  const std::int64_t awake = elapsed - std::clamp<std::int64_t>(new_wait, 0, elapsed);
  const std::int64_t new_run = std::min(awake, ran - ran_);
  ran_ += new_run;
  const auto share = [&](std::int64_t part) {
    return static_cast<double>(part) / static_cast<double>(elapsed);
  };
  const bool lacks_time = share(awake - new_run) > 0.005;
  // Asking costs more than all of the rest, so a thread that has slept is taken to go on doing so.
  if (lacks_time && now > sleeper_until_ && HasSlept())
    sleeper_until_ = now + std::chrono::milliseconds(500);
  const bool has_slept = lacks_time && now <= sleeper_until_;
  return CpuShare{share(new_run), share(elapsed - (has_slept ? awake : new_run)), has_slept};
}

// Since the last call.
bool WorkerClock::HasSlept() {
  const std::string status = pmu::ReadValue(folder_ + "/status");
  const std::string before =
      std::exchange(sleeps_, pmu::FieldOf(status, "voluntary_ctxt_switches"));
  return sleeps_ != before || !pmu::FieldOf(status, "State").starts_with('R');
}

}  // namespace exporter
