#include "exporter/cli/checkups.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "exporter/bpf/bpf_source.h"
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

std::optional<MethodTrial> TryMethod(Round round, pmu::DescriptorBudget& kernel) {
  using Lead = TargetKind::Lead;
  const TargetConfig& target = round.target.spec->config;
  if (target.kind->lead != Lead::kGroupsOrBpf && target.kind->lead != Lead::kBpf)
    return std::nullopt;
  if (target.method == Method::kEvents) return MethodTrial{"events"};
  const std::unique_ptr<BpfLoader> loader = MakeBpfLoader(kernel);
  loader->Plan(std::array<const Round*, 1>{&round});
  if (const std::string reason = WhyByEvents(round.target, *loader); !reason.empty())
    return MethodTrial{"events, not BPF: " + reason};
  const ProbeRegistry no_probes;
  const std::unique_ptr<CountSource> source =
      MakeBpfSource({target, *round.host.machine, kernel, no_probes, loader.get()});
  source->Prepare(round);
  const Reason refusal = loader->RefusalOf(target.name);
  return MethodTrial{refusal.ok() ? "bpf" : "bpf, but BPF cannot be used", /*is_bpf=*/true,
                     refusal};
}

}  // namespace exporter
