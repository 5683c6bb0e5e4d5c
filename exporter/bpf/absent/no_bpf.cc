#include "exporter/bpf/bpf_backend.h"
#include "exporter/count/health_sum.h"

namespace exporter {
namespace {

absl::Status NotBuiltIn() {
  return pmu::Problem(pmu::BundleStatus::kNoPmu,
                      "this program was built without clang or libbpf, and so has no BPF support. "
                      "Rebuild it with deploy/quickstart.sh");
}

class AlwaysRefused final : public BpfBackend {
 public:
  absl::Status refusal() const override { return NotBuiltIn(); }
  std::size_t Survey(const DiscoveryRound&) override { return 0; }
  bool Prepare(const DiscoveryRound&, std::size_t) override { return false; }
  void DisableRetiring(bool) override {}
  void Commit(const SpecAndLayout&, SeriesStore&, pmu::Nanos) override {}
  void EndAll(SeriesStore&, pmu::Nanos) override {}
  void CloseRetired() override {}
  void Read(const BundleChoice&, SeriesStore&, pmu::Nanos) override {}
  TargetHealth Health(const SpecAndLayout& target) const override {
    return HealthSum(target, {.problem = NotBuiltIn()}).Finish("");
  }
};

}  // namespace

std::unique_ptr<BpfBackend> MakeBpfBackend(pmu::DescriptorBudget& /*kernel*/) {
  return std::make_unique<AlwaysRefused>();
}

}  // namespace exporter
