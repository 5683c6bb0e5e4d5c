#include "exporter/selftest/measurement.h"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>

#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/perf/privileges.h"

namespace exporter {
namespace {

// The kernel's own account of this thread, which owes nothing to perf events.
struct ThreadAccount {
  double cpu_seconds;
  double context_switches;
};

ThreadAccount ReadThreadAccount() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return {pmu::Seconds(pmu::TimeOn(CLOCK_THREAD_CPUTIME_ID)),
          static_cast<double>(usage.ru_nvcsw + usage.ru_nivcsw)};
}

// Groups that count the same runs.
class GroupsOfOneRun {
 public:
  GroupsOfOneRun(const GroupLayout& layout, std::span<const PlacedGroup> placed,
                 pmu::Kernel& kernel)
      : layout_(layout), placed_(placed), kernel_(kernel) {}

  absl::Status Open(const Host& host) {
    for (const auto& [spec, site] : placed_) {
      const bool is_summed = layout_.domains[spec->domain].is_summed && site.cpu >= 0;
      instances_.push_back(is_summed ? host.topology.cpus.at(site.cpu).socket : instances_.size());
      // The workloads' counts are known for user mode, without the interrupts that come meanwhile.
      std::vector<pmu::Event> events = spec->events;
      for (pmu::Event& event : events) {
        if (event.kind == pmu::Source::Kind::kCore && event.modes == pmu::Modes::kBoth)
          event.modes = pmu::Modes::kUser;
      }
      auto opened = pmu::Group::Open(kernel_, events, site);
      if (const auto* failure = std::get_if<pmu::OpenFailure>(&opened))
        return pmu::ExplainFailure(failure->error, events[failure->event], site, host.roots());
      groups_.push_back(std::get<pmu::Group>(std::move(opened)));
    }
    return absl::OkStatus();
  }

  // None if a group did not have the counters for the whole run.
  std::optional<NamedValues> Run(const pmu::Workload& workload) {
    workload.prepare();
    for (pmu::Group& group : groups_) group.Enable();
    const pmu::Nanos start = kernel_.Now();
    const ThreadAccount before = ReadThreadAccount();
    workload.run();
    const ThreadAccount after = ReadThreadAccount();
    NamedValues values = {{"seconds", pmu::Seconds(kernel_.Now() - start)}};
    for (pmu::Group& group : groups_) group.Disable();
    values["workload.cpu_seconds"] = after.cpu_seconds - before.cpu_seconds;
    values["workload.context_switches"] = after.context_switches - before.context_switches;
    return AddCounts(values) ? std::optional(values) : std::nullopt;
  }

 private:
  bool AddCounts(NamedValues& values) {
    bool is_whole = true;
    std::map<std::string, std::set<std::size_t>> instances;
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      is_whole &= groups_[i].Read();
      const pmu::GroupDelta delta = groups_[i].delta();
      is_whole &= delta.running > 0 && delta.running >= delta.enabled;
      for (const GroupMember& member : placed_[i].spec->members) {
        const BundlePlan& plan = *layout_.entries[member.entry].plan;
        for (std::size_t at = 0; at < member.positions.size(); ++at) {
          const PlannedCounter& counter = plan.counters[plan.parts[member.part][at].counter];
          const std::string& name = plan.Definition(counter).name;
          values[name] += static_cast<double>(delta.counts[member.positions[at]]) * counter.scale;
          instances[name].insert(instances_[i]);
        }
      }
    }
    for (const auto& [name, counting] : instances)
      values[name] /= static_cast<double>(counting.size());
    values["workload.units"] =
        static_cast<double>(std::set(instances_.begin(), instances_.end()).size());
    return is_whole;
  }

  const GroupLayout& layout_;
  const std::span<const PlacedGroup> placed_;
  pmu::Kernel& kernel_;
  std::vector<pmu::Group> groups_;
  std::vector<std::size_t> instances_;  // For each group, a number for its unit or summed socket.
};

absl::Status AddMedians(GroupsOfOneRun& groups, const pmu::Workload& workload,
                        NamedValues& medians) {
  constexpr std::size_t kRuns = 3;
  std::vector<NamedValues> runs;
  for (std::size_t tries = 0; runs.size() < kRuns; ++tries) {
    if (tries == 2 * kRuns) {
      return pmu::Unavailable(
          "another program, or the daemon, holds the counters. Free them first. If it is the "
          "daemon, run: pmu_exporter stop");
    }
    if (std::optional<NamedValues> run = groups.Run(workload)) runs.push_back(*std::move(run));
  }
  for (const auto& [name, first] : runs[0]) {
    std::vector values =
        pmu::Mapped(runs, [&name = name](const NamedValues& run) { return run.at(name); });
    std::ranges::sort(values);
    medians.try_emplace(name, values[kRuns / 2]);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<NamedValues> Measure(const pmu::Workload& workload, const GroupLayout& layout,
                                    std::span<const PlacedGroup> groups, const Host& host,
                                    pmu::Kernel& kernel) {
  const auto steps = static_cast<double>(workload.steps);
  NamedValues medians = {{"workload.steps", steps}, {"packets", steps}, {"calls", 1}};
  // This warms the caches, and lets the turbo license of the last workload run out.
  workload.prepare();
  workload.run();
  std::map<std::size_t, std::vector<PlacedGroup>> by_run;
  for (const PlacedGroup& group : groups)
    by_run[layout.kind->CountsOnUnits() ? group.spec->members[0].part : by_run.size()].push_back(
        group);
  for (const auto& [run, together] : by_run) {
    GroupsOfOneRun counting(layout, together, kernel);
    PMU_RETURN_IF_ERROR(counting.Open(host));
    PMU_RETURN_IF_ERROR(AddMedians(counting, workload, medians));
  }
  return medians;
}

}  // namespace exporter
