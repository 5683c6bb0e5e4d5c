#include "exporter/bpf/bpf_source.h"

namespace exporter {
namespace {

Reason NotBuiltIn() {
  return {Cause::kNoBpf,
          "this program was built without clang or libbpf, and so has no BPF support. Rebuild it "
          "with deploy/quickstart.sh"};
}

struct Refusal final : Change {
  Refusal() { refusal = NotBuiltIn(); }
  void Commit(Sink& /*sink*/) override {}
};

struct AlwaysRefused final : CountSource {
  std::unique_ptr<Change> Prepare(Round& /*round*/) override { return std::make_unique<Refusal>(); }
  void Read(Sink& /*sink*/) override {}
  void AddHealth(const SpecAndLayout& /*target*/, TargetHealth& health) const override {
    health.AddLeftOut({NotBuiltIn(), 0});
  }
};

}  // namespace

std::unique_ptr<CountSource> MakeBpfSource(const SourceContext& /*context*/) {
  return std::make_unique<AlwaysRefused>();
}

}  // namespace exporter
