#include "exporter/cli/method_trial.h"

#include "absl/strings/str_cat.h"
#include "exporter/bpf/bpf_backend.h"
#include "exporter/bpf/cgroup_backend.h"
#include "exporter/discover/cgroups/cgroup_finder.h"

namespace exporter {

std::optional<MethodTrial> TryMethod(const TargetConfig& target, const GroupLayout& layout,
                                     const Host& host, GroupTester& tester, pmu::Kernel& kernel) {
  if (target.scope != Scope::kCgroup && target.scope != Scope::kProcess) return std::nullopt;
  if (target.method == Method::kEvents) return MethodTrial{"events"};
  const auto by_events = [](absl::string_view reason) {
    return MethodTrial{absl::StrCat("events, not BPF: ", reason)};
  };
  if (const std::string reason = WhyOnlyByEvents(layout); !reason.empty()) return by_events(reason);

  const absl::MutexLock lock(&change_mutex);
  pmu::DescriptorBudget budget(kernel, pmu::RaiseDescriptorLimit());
  const std::unique_ptr<BpfBackend> backend = MakeBpfBackend(budget);
  const std::size_t descriptors =
      backend->Survey({.target = {std::make_shared<const TargetSpec>(TargetSpec{target}),
                                  std::make_shared<const GroupLayout>(layout)},
                       .host = host,
                       .tester = tester,
                       .is_new_spec = true});
  const absl::Status refusal = backend->refusal();
  if (!refusal.ok() && target.scope == Scope::kCgroup && target.method == Method::kAuto)
    return by_events(refusal.message());
  const auto placements = PlaceOnEachCpu(target, host, /*is_cgroup=*/false);
  return MethodTrial{
      refusal.ok() ? "bpf" : "bpf, but BPF cannot be used", refusal,
      Instance{.placements = placements.value_or(std::vector<Instance::Placement>())}, descriptors};
}

}  // namespace exporter
