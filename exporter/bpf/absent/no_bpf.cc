#include "exporter/bpf/bpf_source.h"
#include "exporter/bpf/interruption_events.h"

namespace exporter {
namespace {

Reason NotBuiltIn() {
  return {Cause::kNoBpf,
          "this program was built without clang or libbpf, and so has no BPF support. Rebuild it "
          "with deploy/quickstart.sh"};
}

struct NoLoader final : BpfLoader {
  void Plan(std::span<const Round* const> /*rounds*/) override {}
  Reason RefusalOf(const std::string& /*target*/) const override { return NotBuiltIn(); }
};

struct NoChange final : Change {
  void Commit(Sink& /*sink*/) override {}
};

struct AlwaysRefused final : CountSource {
  std::unique_ptr<Change> Prepare(Round& /*round*/) override {
    return std::make_unique<NoChange>();
  }
  void Read(Sink& /*sink*/) override {}
  void AddHealth(const SpecAndLayout& /*target*/, TargetHealth& health) const override {
    health.AddLeftOut({NotBuiltIn(), 0});
  }
};

}  // namespace

std::unique_ptr<BpfLoader> MakeBpfLoader(pmu::DescriptorBudget& /*kernel*/) {
  return std::make_unique<NoLoader>();
}

std::unique_ptr<Meter> MakeInterruptionMeter(const Round& /*round*/,
                                             pmu::DescriptorBudget& /*kernel*/) {
  return MakeRefusedInterruptionMeter(NotBuiltIn());
}

std::unique_ptr<CountSource> MakeBpfSource(const SourceContext& /*context*/) {
  return std::make_unique<AlwaysRefused>();
}

}  // namespace exporter
