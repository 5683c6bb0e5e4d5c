#include "exporter/cli/method_trial.h"

#include "absl/strings/str_cat.h"
#include "exporter/bpf/bpf_source.h"
#include "exporter/bpf/cgroup_source.h"
#include "exporter/discover/cgroups/cgroup_finder.h"
#include "exporter/regions/probe_client.h"

namespace exporter {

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
