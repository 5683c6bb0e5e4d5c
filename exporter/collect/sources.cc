#include "exporter/collect/sources.h"

#include "exporter/bpf/bpf_source.h"
#include "exporter/bpf/interruption_events.h"
#include "exporter/packets/dpdk/dpdk_packets.h"
#include "exporter/packets/kernel/kernel_packets.h"
#include "exporter/packets/ovs/ovs_packets.h"
#include "exporter/packets/saturation.h"
#include "exporter/packets/vpp/vpp_packets.h"
#include "exporter/regions/probe_source.h"
#include "exporter/scheduler/scheduler_events.h"

namespace exporter {
namespace {

using Lead = TargetKind::Lead;
using Packets = PacketConfig::Kind;

template <Lead kLead>
bool Leads(const TargetConfig& target) {
  return target.kind->lead == kLead;
}

template <Packets kKind>
bool Has(const TargetConfig& target) {
  return target.packets.kind == kKind && !target.kind->has_calls;
}

template <typename Source>
std::unique_ptr<CountSource> Make(const SourceContext& context) {
  return std::make_unique<Source>(context);
}

template <typename Source>
std::unique_ptr<CountSource> MakeDataplane(const SourceContext& context) {
  if (context.target.packets.sample_interval == pmu::Nanos{}) return Make<Source>(context);
  const auto read = std::make_shared<Source>(context);
  // One that asks over a socket gets a second connection, so that no scrape waits for a sample.
  if constexpr (std::is_constructible_v<Source, SourceContext, PacketSource::Use>) {
    return WithSaturation(context, read,
                          std::make_shared<Source>(context, PacketSource::Use::kSamples));
  } else {
    return WithSaturation(context, read, read);
  }
}

// The leads come first. A new source takes one more line.
[[maybe_unused]] const std::array kBuiltInSources = {
    RegisterSource({Leads<Lead::kGroups>, MakeGroupSource}),
    RegisterSource({Leads<Lead::kGroupsOrBpf>, MakeCgroupSource}),
    RegisterSource({Leads<Lead::kBpf>, MakeBpfSource}),
    RegisterSource({Leads<Lead::kProbe>, MakeProbeSource}),
    RegisterSource({Leads<Lead::kDataplane>, MakeVppNodes}),
    RegisterSource({Has<Packets::kKernel>, Make<KernelPackets>}),
    RegisterSource({Has<Packets::kInterfaces>, Make<InterfacePackets>}),
    RegisterSource({Has<Packets::kDpdk>, MakeDataplane<DpdkPackets>}),
    RegisterSource({Has<Packets::kVpp>, MakeDataplane<VppPackets>}),
    RegisterSource({Has<Packets::kOvs>, MakeDataplane<OvsPackets>}),
    RegisterSource(DataplaneEvents()),
    RegisterSource(SchedulerEvents()),
    RegisterSource(InterruptionEvents()),
};

}  // namespace

std::vector<TargetSource> MakeSources(const SourceContext& context,
                                      std::span<const TargetSource> reusable) {
  std::vector<TargetSource> sources;
  for (const SourceKind& kind : SourceKinds()) {
    if (kind.make == nullptr || !kind.serves(context.target)) continue;
    const auto old = std::ranges::find(reusable, &kind, &TargetSource::kind);
    sources.push_back(old != reusable.end() ? *old : TargetSource{&kind, kind.make(context)});
  }
  return sources;
}

}  // namespace exporter
