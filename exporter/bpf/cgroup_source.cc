
#include "exporter/base/log.h"
#include "exporter/bpf/bpf_source.h"
#include "exporter/count/count_source.h"
#include "exporter/discover/cgroups/cgroup_labels.h"

namespace exporter {
namespace {

class CgroupSource final : public CountSource {
 public:
  explicit CgroupSource(const SourceContext& context)
      : kernel_(context.kernel), probes_(context.probes), loader_(context.bpf) {}

  std::unique_ptr<Change> Prepare(Round& round) override {
    auto change = std::make_unique<MethodChange>(*this);
    change->of_method = Choose(round);
    change->descriptors = change->of_method->descriptors;
    chosen_.pods = RefreshPodNames(chosen_.pods, round.host.roots());
    change->choice = chosen_;
    return change;
  }

  void Read(Sink& sink) override {
    live_.source->Read(sink);
    NameSeries(sink, /*only_new_ones=*/true);
  }

  void AddHealth(const SpecAndLayout& target, TargetHealth& health) const override {
    live_.source->AddHealth(target, health);
    health.method = live_.is_bpf ? "bpf" : "events";
  }

  void End(Sink& sink) override {
    if (live_.source != nullptr) live_.source->End(sink);
  }

 private:
  struct Choice {
    std::shared_ptr<CountSource> source;
    bool is_bpf = false;
    std::shared_ptr<const PodNames> pods;
  };

  struct MethodChange final : Change {
    explicit MethodChange(CgroupSource& of) : cgroups(of) {}

    bool Open(const Round& round, std::size_t share) override {
      const bool has_new_pods = choice.pods != cgroups.opened_pods_;
      cgroups.opened_pods_ = choice.pods;
      if (!of_method->Open(round, share)) of_method = nullptr;
      return of_method != nullptr || has_new_pods;
    }

    void FreeCounters(Sink& sink) override {
      if (cgroups.live_.source != choice.source) cgroups.End(sink);
      if (of_method != nullptr) of_method->FreeCounters(sink);
    }

    void Commit(Sink& sink) override {
      if (cgroups.live_.source != choice.source) cgroups.End(sink);
      std::swap(cgroups.live_, choice);
      if (of_method != nullptr) of_method->Commit(sink);
      // A pod's logs may be gone again by the next scrape.
      cgroups.NameSeries(sink, choice.pods == cgroups.live_.pods);
    }

    CgroupSource& cgroups;
    Choice choice;  // After the commit, the one that was replaced.
    std::unique_ptr<Change> of_method;
  };

  std::unique_ptr<Change> Choose(Round& round) {
    const TargetConfig& config = round.target.spec->config;
    const std::string reason = WhyByEvents(round.target, *loader_);
    const bool is_bpf = config.method != Method::kEvents && reason.empty();
    if (!is_bpf || loader_->RefusalOf(config.name).ok())
      LogChoice(config, is_bpf ? "bpf" : "events", reason);
    if (chosen_.source == nullptr || chosen_.is_bpf != is_bpf) {
      const SourceContext context{config, *round.host.machine, kernel_, probes_, loader_};
      chosen_ = {is_bpf ? MakeBpfSource(context) : MakeGroupSource(context), is_bpf, chosen_.pods};
    }
    return chosen_.source->Prepare(round);
  }

  void NameSeries(Sink& sink, bool only_new_ones) const {
    sink.SetInfos(
        [&](const Labels& labels, const auto& old) { return CgroupInfo(labels, *live_.pods, old); },
        only_new_ones);
  }

  void LogChoice(const TargetConfig& config, const std::string& method, const std::string& reason) {
    if (logged_ == method + reason) return;
    logged_ = method + reason;
    Log(Level::kInfo, "method chosen",
        {{"target", config.name}, {"method", method}, {"reason", reason}});
  }

  pmu::DescriptorBudget& kernel_;
  const ProbeRegistry& probes_;
  BpfLoader* const loader_;

  // To prepare with.
  Choice chosen_;
  std::shared_ptr<const PodNames> opened_pods_;
  std::string logged_;

  Choice live_;  // To read with.
};

}  // namespace

std::unique_ptr<CountSource> MakeCgroupSource(const SourceContext& context) {
  return std::make_unique<CgroupSource>(context);
}

bool WantsBpf(const SpecAndLayout& target) {
  const TargetConfig& config = target.spec->config;
  return config.kind->lead == TargetKind::Lead::kBpf ||
         (config.kind->lead == TargetKind::Lead::kGroupsOrBpf && config.method != Method::kEvents &&
          !target.layout->HasTopdown());
}

std::string WhyByEvents(const SpecAndLayout& target, const BpfLoader& loader) {
  const TargetConfig& config = target.spec->config;
  if (config.kind->lead != TargetKind::Lead::kGroupsOrBpf || config.method == Method::kEvents)
    return "";
  if (!WantsBpf(target)) {
    return "BPF would stop the PMU to read each of Intel's top-down events. Move the bundle with "
           "those events to a target of its own, so that the other bundles can use BPF";
  }
  return config.method == Method::kBpf ? "" : std::string(loader.RefusalOf(config.name).message());
}

}  // namespace exporter
