#include "exporter/cli/checkups.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "exporter/bpf/bpf_source.h"
#include "exporter/discover/cgroups/cgroup_finder.h"
#include "exporter/plan/headroom.h"
#include "exporter/regions/probe_client.h"

namespace exporter {

std::optional<CounterCapacity> MeasureCounters(const Host& host, std::size_t kind,
                                               GroupTester& tester) {
  constexpr int kMostCounters = 64;
  std::vector<pmu::Event> events = {GeneralEvent(host, kind)};
  const std::optional<int> cpu = host.SpareCpu(kind);
  const pmu::Site site = cpu && tester.Test(events, {.cpu = *cpu}).opens() ? pmu::Site{.cpu = *cpu}
                                                                           : pmu::Site{.pid = 0};
  // A test on our own thread might run on the other kind of core.
  if (site.cpu < 0 && host.machine->IsHybrid()) return std::nullopt;
  CounterCapacity capacity;
  for (; capacity.total < kMostCounters; events.push_back(events[0])) {
    const GroupTestResult result = tester.Test(events, site);
    if (result.failure.error != 0) break;
    ++capacity.total;
    if (result.runs) capacity.free = capacity.total;
  }
  return capacity.total > 0 ? std::optional(capacity) : std::nullopt;
}

std::string DescribeHypervisor(const Host& host) {
  const std::string flags =
      pmu::FieldOf(pmu::ReadFile(host.roots().proc + "/cpuinfo", 64 << 20).value_or(""), "flags");
  const std::string maker = pmu::ReadValue(host.roots().sys + "/class/dmi/id/sys_vendor");
  std::string hypervisor = pmu::ReadValue(host.roots().sys + "/hypervisor/type");
  if (hypervisor.empty() && absl::StrContains(flags + " ", " hypervisor "))
    hypervisor = maker.empty() ? "yes" : absl::StrCat("yes (", maker, ")");
  if (hypervisor.empty())
    hypervisor = host.machine->cores[0].id.IsArm() ? "unknown (Arm CPUs do not report it)" : "none";
  return hypervisor;
}

std::optional<MethodTrial> TryMethod(const TargetConfig& target, const GroupLayout& layout,
                                     const Host& host, GroupTester& tester, pmu::Kernel& kernel) {
  using Lead = TargetKind::Lead;
  const Lead lead = target.kind->lead;
  if (lead != Lead::kGroupsOrBpf && lead != Lead::kBpf) return std::nullopt;
  if (target.method == Method::kEvents) return MethodTrial{"events"};
  const auto by_events = [](absl::string_view reason) {
    return MethodTrial{absl::StrCat("events, not BPF: ", reason)};
  };
  if (const std::string reason = WhyOnlyByEvents(layout); !reason.empty()) return by_events(reason);

  pmu::DescriptorBudget budget(kernel, pmu::RaiseDescriptorLimit());
  const ProbeRegistry no_probes;
  const std::unique_ptr<CountSource> source =
      MakeBpfSource({target, *host.machine, budget, no_probes});
  Round round{{std::make_shared<const TargetSpec>(TargetSpec{target}),
               std::make_shared<const GroupLayout>(layout)},
              host,
              tester};
  const std::unique_ptr<Change> change = source->Prepare(round);
  const Reason& refusal = change->refusal;
  if (!refusal.ok() && lead == Lead::kGroupsOrBpf && target.method == Method::kAuto)
    return by_events(refusal.message());
  const auto placements = PlaceOnEachCpu(target, host, /*is_cgroup=*/false);
  return MethodTrial{
      refusal.ok() ? "bpf" : "bpf, but BPF cannot be used", refusal,
      Instance{.placements = placements.value_or(std::vector<Instance::Placement>())},
      change->descriptors};
}

}  // namespace exporter
