#include <unistd.h>

#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "exporter/bpf/bpf_source.h"
#include "exporter/cli/checkups.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/collect/sources.h"
#include "exporter/count/group_opener.h"
#include "exporter/count/meters.h"
#include "exporter/discover/cgroups/cgroup_labels.h"
#include "exporter/discover/finder.h"
#include "exporter/discover/tasks/processes.h"
#include "exporter/plan/bundle_health.h"
#include "exporter/plan/feasibility.h"
#include "exporter/regions/probe_client.h"
#include "exporter/selftest/start_check.h"
#include "exporter/series/attribution.h"
#include "pmu/base/text.h"
#include "pmu/events/resolver.h"
#include "pmu/events/tracepoints.h"
#include "pmu/perf/descriptor_budget.h"
#include "pmu/perf/privileges.h"

namespace exporter {
namespace {

class Doctor {
 public:
  Doctor(const CommandContext& context, pmu::Kernel& kernel, pmu::Workbench& workbench)
      : config_(context.config),
        host_(context.host),
        kernel_(kernel),
        workbench_(workbench),
        tester_(kernel) {}

  std::string Report(const Style& style) {
    ExamineCpu();
    ExamineSources();
    ExamineCounters();
    ExaminePrivileges();
    for (const auto* warnings : {&config_.dead_selectors, &config_.warnings}) {
      for (const std::string& warning : *warnings) Problem("configuration", warning);
    }
    for (const TargetConfig& target : config_.targets) ExamineTarget(target);
    ExamineDemand();
    std::string text = facts_.Render(style) + "\n";
    if (problems_.empty())
      return text + style.Paragraph("No problems found.", 0, Style::Tone::kGood);
    text += style.Paragraph("Problems", 0, Style::Tone::kWarning);
    for (const auto& [message, subjects] : problems_)
      text += style.Paragraph(absl::StrCat("- ", absl::StrJoin(subjects, ", "), ": ", message));
    return text;
  }

 private:
  void Fact(const std::string& name, const std::string& value) { facts_.Add({name, value}); }

  // Subjects that have the same message are listed together, so each cause is printed once.
  void Problem(const std::string& subject, absl::string_view message) {
    for (auto& [known, subjects] : problems_) {
      if (known == message) return subjects.push_back(subject);
    }
    problems_.push_back({std::string(message), {subject}});
  }

  void ExamineCpu() {
    const pmu::Core& core = host_.machine->cores[0];
    Fact("CPU", absl::StrCat(core.id.ToString(), " (",
                             core.name.model.empty() ? "a model that the exporter does not know"
                                                     : core.name.model,
                             "), online ", pmu::FormatCpuList(host_.topology.online),
                             host_.topology.isolated.empty() ? "" : ", isolated ",
                             pmu::FormatCpuList(host_.topology.isolated)));
    Fact("Hypervisor", DescribeHypervisor(host_));
  }

  void ExamineSources() {
    std::map<std::string, int> units;
    for (const pmu::Source& source : host_.machine->sources) {
      if (source.kind != pmu::Source::Kind::kReported) ++units[std::string(source.Family())];
    }
    std::vector<std::string> names;
    for (const pmu::Core& core : host_.machine->cores) {
      if (core.has_pmu) names.push_back(core.source.name);
    }
    for (const auto& [name, count] : units)
      names.push_back(count == 1 ? name : absl::StrCat(name, " x", count));
    Fact("PMUs", absl::StrJoin(names, ", "));
    const absl::StatusOr<std::string> tracefs = pmu::FindTracepointDirectory(host_.roots());
    Fact("tracefs", tracefs.ok() ? *tracefs : std::string(tracefs.status().message()));
  }

  void ExamineCounters() {
    Fact("NMI watchdog", pmu::HasNmiWatchdog(host_.roots())
                             ? "on; sysctl kernel.nmi_watchdog=0 on this machine frees the "
                               "hardware counter that it uses"
                             : "off");
    if (!host_.machine->cores[0].has_pmu) {
      Fact("Counters", "none: no hardware PMU");
      return Problem("PMU", pmu::NoPmuProblem().message());
    }
    for (std::size_t kind = 0; kind < host_.machine->cores.size(); ++kind) {
      const std::optional<CounterCapacity> capacity = MeasureCounters(host_, kind, tester_);
      Fact("Counters", absl::StrCat(host_.machine->cores[kind].source.name, ": ",
                                    capacity ? absl::StrCat(capacity->free, " of ", capacity->total,
                                                            " general counters are free (measured)")
                                             : "could not be measured"));
      const PmuVerdict verdict = CheckPmu(host_, kind, kernel_, workbench_);
      Fact("Sanity",
           absl::StrCat(verdict.kind == PmuVerdict::Kind::kInconclusive ? "not checked: " : "",
                        verdict.finding));
      if (config_.start_check) ApplyVerdict(verdict, kind, host_);
      if (verdict.limit)
        Problem("PMU", absl::StrCat(verdict.limit->Finding(), ". ", CounterLimit::Cure()));
      if (verdict.kind != PmuVerdict::Kind::kUnreliable) continue;
      Problem("PMU",
              absl::StrCat(
                  "suspect, because ", verdict.finding,
                  ". Do not trust any of this PMU's counts. Check the hypervisor's virtual PMU"));
    }
  }

  void ExaminePrivileges() {
    const pmu::Privileges privileges = pmu::ReadPrivileges(host_.roots());
    const auto state = [](const pmu::Privileges::Capability& capability) {
      if (capability.effective) return "effective";
      return capability.offered ? "granted but not effective" : "missing";
    };
    Fact("Paranoid level", absl::StrCat("kernel.perf_event_paranoid=", privileges.paranoid));
    Fact("Capabilities",
         absl::StrCat("CAP_PERFMON ", state(privileges.perfmon), ", CAP_BPF ",
                      state(privileges.bpf), ", CAP_SYS_ADMIN ", state(privileges.sys_admin),
                      privileges.in_user_namespace ? ", in a user namespace" : ""));
    Fact("Seccomp", privileges.seccomp ? "a filter is in force" : "no filter");
  }

  void ExamineTarget(const TargetConfig& target) {
    Round round{.target = {std::make_shared<const TargetSpec>(TargetSpec{target}),
                           std::make_shared<const GroupLayout>(
                               MakeLayout(target, {}, host_, tester_, claims_, config_.targets))},
                .host = host_,
                .tester = tester_,
                .shared = &shared_};
    const GroupLayout& layout = *round.target.layout;
    claims_.Add(target, layout, host_);
    // Probes connect to the daemon alone, so a regions target has no instances here.
    const TargetKind::Lead lead = target.kind->lead;
    const bool has_finder =
        lead == TargetKind::Lead::kGroups || lead == TargetKind::Lead::kGroupsOrBpf;
    FoundInstances found = has_finder ? MakeFinder(target)(host_, layout) : FoundInstances{};
    const std::optional<MethodTrial> trial = TryMethod(round, budget_);
    const bool is_bpf = trial && trial->is_bpf;
    BundleHealth access = TryThreads(target, layout, found);
    if (trial && !trial->refusal.ok()) access.MarkMissing(trial->refusal);
    std::vector<Feasibility> feasibilities = CheckFeasibility(layout, target.bundles.size());
    const PacketFindings packets = ExamineReports(round, found, /*has_meters=*/!is_bpf);
    std::vector<std::string> statuses;
    for (std::size_t i = 0; i < feasibilities.size(); ++i) {
      Feasibility& feasibility = feasibilities[i];
      if (pmu::Counts(feasibility.status) && access.missing > 0)
        feasibility = {access.Status(), std::string(access.problems.gravest().message())};
      if (const BundleHealth& health = packets.bundles[i];
          pmu::Counts(feasibility.status) && health.Status() != pmu::BundleStatus::kOk)
        feasibility = {health.Status(), std::string(health.Causes().gravest().message())};
      const std::string& name = target.bundles[i]->name;
      const absl::string_view status = pmu::StatusName(feasibility.status);
      statuses.push_back(absl::StrCat(name, " ", status));
      if (feasibility.status == pmu::BundleStatus::kOk) continue;
      Problem(absl::StrCat(name, " on ", target.name, " (", status, ")"), feasibility.message);
    }
    if (lead == TargetKind::Lead::kBpf)
      found.left_out.Add(CheckSomeProcessMatches(host_.roots(), target.threads));
    for (const auto& [reason, instances] : found.left_out) Problem(target.name, reason.message());
    Fact("Target " + target.name, absl::StrJoin(statuses, ", "));
    if (trial) Fact("Method of " + target.name, trial->description);
    ExaminePodNames(found);
    if (target.kind == &kinds::kCpus)
      shared_.Want(target.name, round.target.layout, PlacementsOf(found));
    uses_bpf_ |= is_bpf;
    if (shared_.Serves(target.name)) {
      if (std::ranges::any_of(layout.groups, [](const GroupSpec& group) {
            return group.events[0].NeedsPmuCounter();
          }))
        on_cpus_.insert(target.name);
    } else if (!is_bpf) {
      for (const Instance& instance : found.instances)
        descriptors_ += DescriptorsFor(instance, layout);
      ExamineSharing(target, layout, found);
    }
    if (!packets.source) return;
    const Reason& source = *packets.source;
    const bool is_down = source.cause() == Cause::kSourceDown;
    Fact("Packets of " + target.name,
         is_down ? "down" : absl::StrCat("up", source.ok() ? "" : ", but ", source.message()));
    if (is_down) Problem("packets of " + target.name, source.message());
  }

  void ExaminePodNames(const FoundInstances& found) {
    const auto is_pod = [](const Instance& one) { return !one.labels->ValueOf("pod_uid").empty(); };
    if (std::ranges::none_of(found.instances, is_pod)) return;
    const absl::Status problem = RefreshPodNames(nullptr, host_.roots())->problem;
    if (!problem.ok()) Problem("pod names", problem.message());
  }

  // GroupTester tests on our own thread, which says nothing about access to other users' threads.
  BundleHealth TryThreads(const TargetConfig& target, const GroupLayout& layout,
                          const FoundInstances& found) {
    BundleHealth health;
    if (!target.kind->FollowsThreads() || layout.groups.empty()) return health;
    GroupOpener opener(kernel_, host_.roots());
    const GroupSpec& group = layout.groups[0];
    // One group is kept open, because closing a tracepoint's last descriptor takes tens of ms.
    std::optional<pmu::Group> kept;
    for (const Instance& thread : found.instances) {
      absl::StatusOr<pmu::Group> opened = opener.Open(group, thread.placements[group.domain].site);
      const Reason refusal = Reason::Of(opened.status());
      if (refusal.cause() == Cause::kPrivilege)
        health.Add({.missing = 1, .problems = {refusal, 1}});
      if (!opened.ok()) continue;
      ++health.counting;
      kept = *std::move(opened);
    }
    return health;
  }

  void ExamineSharing(const TargetConfig& target, const GroupLayout& layout,
                      const FoundInstances& found) {
    for (const GroupSpec& group : layout.groups) {
      if (!group.events[0].NeedsPmuCounter()) continue;
      const PmuDomain& domain = layout.domains[group.domain];
      if (target.kind->FollowsThreads()) {
        if (++groups_[absl::StrCat(target.name, " domain ", group.domain)] > 1)
          multiplexed_.insert(target.name);
        on_threads_.insert(target.name);
        continue;
      }
      std::set<int> cpus;
      for (const Instance& instance : found.instances) {
        for (const Instance::Placement& placement : instance.placements) {
          if (placement.domain == group.domain) cpus.insert(placement.site.cpu);
        }
      }
      for (const int cpu : cpus) {
        if (++groups_[absl::StrCat(domain.unit, " cpu ", cpu)] > 1)
          multiplexed_.insert(target.name);
      }
      if (domain.unit.empty() && !cpus.empty()) by_events_.insert(target.name);
    }
  }

  struct PacketFindings {
    std::optional<Reason> source;       // None if the target has none.
    std::vector<BundleHealth> bundles;  // As far as reported events go.
  };

  // Has each source report once, but for one that would open groups.
  PacketFindings ExamineReports(Round round, FoundInstances& found, bool has_meters) {
    const SpecAndLayout& planned = round.target;
    const TargetConfig& target = planned.spec->config;
    const GroupLayout& layout = *planned.layout;
    SeriesStore store;
    Sink sink(planned, store, {.deadline = In(std::chrono::seconds(2))});
    const std::vector instances = pmu::Mapped(found.instances, [&](const Instance& instance) {
      return sink.Start(instance, AddressesOf(planned.layout->groups));
    });
    const ProbeRegistry no_probes;
    const std::vector<TargetSource> sources =
        MakeSources({target, *host_.machine, budget_, no_probes});
    round.processes = ProcessesOf(found);
    TargetHealth health(target.bundles.size());
    const bool lead_reports = target.kind->site == TargetKind::Site::kNone;
    for (const TargetSource& one : std::span(sources).subspan(lead_reports ? 0 : 1)) {
      one.source->Prepare(round);
      one.source->Request();
      one.source->Read(sink);
      one.source->AddHealth(planned, health);
    }
    if (lead_reports) found.left_out = health.Of(0, layout).problems;
    PacketFindings findings{
        sink.packet_source(),
        std::vector(target.bundles.size(), BundleHealth{.counting = store.by_labels().size()})};
    AddHealthOfReports(store, layout, findings.bundles);
    if (!has_meters || instances.empty()) return findings;
    // The first instance stands for all.
    const Meters meters = Meters().For(round, budget_);
    meters.Start(found.instances[0], *instances[0]);
    std::vector<BundleHealth> of_first(target.bundles.size());
    instances[0]->AddHealth(of_first, {});
    for (std::size_t i = 0; i < of_first.size(); ++i) {
      if (of_first[i].Status() != pmu::BundleStatus::kOk) findings.bundles[i] = of_first[i];
    }
    return findings;
  }

  void ExamineDemand() {
    shared_.Pack(tester_, host_);
    descriptors_ += shared_.descriptors() + (uses_bpf_ ? kDescriptorsOfBpf : 0);
    multiplexed_.merge(shared_.TargetsThatTakeTurns());
    if (!on_cpus_.empty()) multiplexed_.insert(by_events_.begin(), by_events_.end());
    on_cpus_.merge(by_events_);
    const std::size_t budget = budget_.budget();
    Fact("Descriptors",
         absl::StrCat(descriptors_, " file descriptors needed now, ", budget, " allowed"));
    if (descriptors_ > budget) {
      Problem("descriptors",
              absl::StrCat("the limit on file descriptors is too low. Run: ulimit -n ",
                           2 * descriptors_ + 1024, ", or set LimitNOFILE in the systemd unit"));
    }
    const bool compete = !on_cpus_.empty() && !on_threads_.empty();
    if (multiplexed_.empty()) {
      Fact("Multiplexing",
           compete ? absl::StrCat("possible: ", absl::StrJoin(on_threads_, ", "),
                                  " gets only the counters left by ", absl::StrJoin(on_cpus_, ", "))
                   : "none");
      return;
    }
    Fact("Multiplexing", "likely on " + absl::StrJoin(multiplexed_, ", "));
    Problem(absl::StrJoin(multiplexed_, ", "),
            "several groups of hardware events take turns on the PMU (multiplexing), so totals are "
            "estimates and a kernel timer interrupts the watched CPUs. " +
                std::string(DescribeHypervisor(host_).starts_with("yes")
                                ? "Under a hypervisor each turn traps, and costs far more. "
                                : "") +
                "Use fewer bundles. To try that without editing the configuration, run: "
                "pmu_exporter set bundle NAME...");
  }

  const Config& config_;
  Host host_;
  pmu::Kernel& kernel_;
  pmu::Workbench& workbench_;
  GroupTester tester_;
  pmu::DescriptorBudget budget_{kernel_, pmu::RaiseDescriptorLimit()};
  CounterClaims claims_;
  SharedGroups shared_;
  bool uses_bpf_ = false;
  TextTable facts_{{{""}, {""}}};
  std::vector<std::pair<std::string, std::vector<std::string>>> problems_;
  std::size_t descriptors_ = 0;
  std::map<std::string, int> groups_;  // How many hardware groups share each set of counters.
  std::set<std::string> multiplexed_;  // These four hold names of targets.
  std::set<std::string> on_cpus_;
  std::set<std::string> by_events_;
  std::set<std::string> on_threads_;
};

// Takes what the options leave open from the running daemon. One in a container of its own may name
// files that are not here.
Options WithDaemonsFiles(Options options) {
  const absl::StatusOr<Json> files = AskDaemon(options, "files");
  if (!files.ok()) return options;
  const auto take = [&](const char* key, std::string& value, const std::string& unset) {
    if (value == unset && ::access(TextIn(*files, key).c_str(), F_OK) == 0)
      value = TextIn(*files, key);
  };
  take("config_file", options.config_file, "");
  take("proc", options.roots.proc, pmu::Roots().proc);
  take("sys", options.roots.sys, pmu::Roots().sys);
  take("root", options.roots.root, pmu::Roots().root);
  if (options.event_tables.empty())
    options.event_tables = files->value("event_tables", options.event_tables);
  return options;
}

ExitStatus RunDoctor(const Options& options) {
  const Options effective = WithInstalledConfig(WithDaemonsFiles(options));
  const absl::StatusOr<CommandContext> context = LoadCommandContext(effective);
  PrintWhichConfig(effective);
  PMU_RETURN_IF_ERROR(context.status());
  std::cout << Diagnose(*context, pmu::RealKernel(), pmu::RealWorkbench(),
                        Style::OfStandardOutput());
  return 0;
}

}  // namespace

std::string Diagnose(const CommandContext& context, pmu::Kernel& kernel, pmu::Workbench& workbench,
                     const Style& style) {
  return Doctor(context, kernel, workbench).Report(style);
}

void AddDoctor(Parser& parser) {
  CLI::App& app =
      parser.AddCommand(parser.program, "doctor",
                        "Report what this host can count with the configuration, and how to fix\n"
                        "each problem. Run it as the daemon's user",
                        RunDoctor);
  parser.AddConfigFile(app,
                       "The configuration file. Default: that of the running daemon, or else\n"
                       "/etc/pmu_exporter/exporter.yaml, or else the built-in configuration");
  parser.AddControlSocket(app);
}

}  // namespace exporter
