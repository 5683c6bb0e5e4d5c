#include "exporter/collect/target_status.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "exporter/base/log.h"
#include "exporter/plan/fitting.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

using pmu::BundleStatus;

void LogStatus(const std::string& target, const BundleReport& report,
               const std::vector<Cause>& causes, const GroupLayout& layout) {
  std::vector<absl::string_view> notes;  // The plans of one bundle often have the same notes.
  for (const GroupLayout::Entry& entry : layout.entries) {
    if (entry.plan->bundle != report.bundle || !pmu::Counts(report.status)) continue;
    for (const auto& [subject, note] : entry.plan->notes) {
      if (!pmu::Contains(notes, note.message())) notes.push_back(note.message());
    }
  }
  const bool only_awaits = causes == std::vector{Cause::kFirstTurn};
  const bool is_intended =
      only_awaits || report.status == BundleStatus::kOk || report.status == BundleStatus::kStopped;
  const char* event = only_awaits ? "bundle awaits its turn" : "bundle does not count";
  Log(is_intended ? Level::kInfo : Level::kWarn,
      pmu::Counts(report.status) ? "bundle counts" : event,
      {{"target", target},
       {"bundle", report.bundle->name},
       {"status", pmu::StatusName(report.status)},
       {"reason", report.message},
       {"cause",
        absl::StrJoin(causes, ",",
                      [](std::string* text, Cause cause) { *text += InfoOf(cause).name; })},
       {"note", absl::StrJoin(notes, ". ")}});
}

bool NeedsPmuCounters(const TargetConfig& target, const Host& host) {
  const std::vector<PmuDomain> domains = PmuDomainsFor(*host.machine, *target.kind);
  return std::ranges::any_of(target.bundles, [&](const auto& bundle) {
    const auto plans = MakePlans(bundle, domains, {host, target});
    return std::ranges::any_of(plans, [](const std::shared_ptr<BundlePlan>& plan) {
      return plan != nullptr && plan->problem.ok() && plan->NeedsPmuCounters();
    });
  });
}

}  // namespace

void TargetStatus::UpdateBundles(const SpecAndLayout& target, std::vector<BundleHealth> bundles) {
  const TargetConfig& config = target.spec->config;
  bundles_.clear();
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    const BundleReport& report = bundles_.emplace_back(config.bundles[i], std::move(bundles[i]));
    if (IsBorrowed(report.bundle->name)) continue;  // Its borrower is told instead.
    std::vector<Cause> causes;
    for (const auto& [reason, instances] : report.health.Causes()) causes.push_back(reason.cause());
    const auto logged = last_logged_.find(report.bundle->name);
    if (logged != last_logged_.end() && logged->second == causes) continue;
    LogStatus(config.name, report, causes, *target.layout);
    last_logged_[report.bundle->name] = std::move(causes);
  }
}

void TargetStatus::UpdatePacketSource(const std::string& target, const Reason& state) {
  const bool is_up = state.cause() != Cause::kSourceDown;
  if (state.cause() != packet_source_.cause() ||
      (is_up && state.message() != packet_source_.message())) {
    Log(is_up ? Level::kInfo : Level::kWarn,
        is_up ? "packet source is up" : "packet source is down",
        {{"target", target}, {is_up ? "note" : "reason", state.message()}});
  }
  packet_source_ = state;
}

void TargetStatus::ForgetBundles(absl::FunctionRef<bool(const std::string&)> is_removed) {
  std::erase_if(last_logged_, [&](const auto& logged) { return is_removed(logged.first); });
}

// The kernel places the groups of CPUs and cgroups before those of threads, and never rotates
// between the two.
Starvation ExplainStarvation(const TargetConfig& starved, const std::vector<TargetConfig>& targets,
                             const Host& host) {
  std::vector<std::string> rivals;
  for (const TargetConfig& other : targets) {
    const bool comes_first = other.kind->CountsOnCpus();
    if (starved.kind->FollowsThreads() && comes_first && NeedsPmuCounters(other, host))
      rivals.push_back(pmu::Quoted(other.name));
  }
  std::string cause = "another program holds the counters. Counting resumes when that program ends";
  std::string of_lost_turns = "Look for another program that takes counters, such as a profiler";
  const char* first_wait =
      "the bundle's event group is waiting for its first turn on the PMU. Where bundles "
      "take turns, that is normal just after counting starts, and for a thread or cgroup "
      "that has hardly run. If the wait goes on under load, ";
  if (starved.kind->is_command) {
    const std::string advice =
        "If that is the daemon, run pmu_exporter stop first, and pmu_exporter start afterwards";
    cause = "another program holds the counters. " + advice;
    of_lost_turns = "Another program took the counters. " + advice;
    first_wait =
        "the bundle got no turn on the PMU before the command ended. Count a longer command, or "
        "fewer bundles. Or else ";
  }
  if (!rivals.empty()) {
    of_lost_turns =
        absl::StrCat("The target ", pmu::JoinWords(rivals, "or"),
                     " gets counters before any thread does, and so may another program");
    cause = absl::StrCat(
        "the target ", pmu::JoinWords(rivals, "or"),
        " holds the counters. The kernel schedules events of CPUs before events of threads, so "
        "give that target fewer bundles, or add the thread's CPUs to its exclude_cpus");
  }
  cause += WatchdogAdvice(host.roots());
  return {
      .lasting = {Cause::kCountersTaken,
                  "the bundle's event group opens but gets no turn on the PMU, because ", cause},
      .before_first_turn = {Cause::kFirstTurn, first_wait, cause},
      .lost_turns =
          Reason(Cause::kLostTurns,
                 "the bundle's event group got too few turns on the PMU for an estimate. " +
                     of_lost_turns)};
}

}  // namespace exporter
