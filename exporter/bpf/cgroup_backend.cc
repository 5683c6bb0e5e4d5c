#include "exporter/bpf/cgroup_backend.h"

#include "exporter/base/log.h"
#include "exporter/bpf/bpf_backend.h"
#include "exporter/discover/cgroups/cgroup_labels.h"

namespace exporter {
namespace {

class CgroupBackend final : public Backend {
 public:
  explicit CgroupBackend(pmu::DescriptorBudget& kernel) : kernel_(kernel) {}

  std::size_t Survey(const DiscoveryRound& round) override PMU_REQUIRES(change_mutex) {
    const TargetConfig& config = round.target.spec->config;
    pods_ = RefreshPodNames(pods_, round.host.roots());
    // Only a reload, a command or a new layout has `auto` try a program again that was refused.
    const bool may_change = std::exchange(layout_, round.target.layout) != round.target.layout;
    if (bpf_ == nullptr && !may_change) return prepared_->Survey(round);
    std::string reason = config.method == Method::kEvents ? "" : WhyOnlyByEvents(*layout_);
    if (config.method != Method::kEvents && reason.empty()) {
      const std::shared_ptr<BpfBackend> bpf = bpf_ != nullptr ? bpf_ : MakeBpfBackend(kernel_);
      const std::size_t descriptors = bpf->Survey(round);
      if (bpf->refusal().ok() || config.method == Method::kBpf) {
        if (bpf->refusal().ok()) LogChoice(config, "bpf", "");
        prepared_ = bpf_ = bpf;
        return descriptors;
      }
      reason = std::string(bpf->refusal().message());
    }
    LogChoice(config, "events", reason);
    if (prepared_ != nullptr && bpf_ == nullptr) return prepared_->Survey(round);
    bpf_ = nullptr;
    prepared_ = MakePerfBackend(kernel_);
    DiscoveryRound first = round;
    first.is_new_spec = true;
    return prepared_->Survey(first);
  }

  bool Prepare(const DiscoveryRound& round, std::size_t descriptors) override
      PMU_REQUIRES(change_mutex) {
    return prepared_->Prepare(round, descriptors) || prepared_ != committed_;
  }

  void DisableRetiring(bool is_removed) override PMU_REQUIRES(change_mutex, scrape_mutex) {
    live_->DisableRetiring(is_removed || live_ != prepared_);
  }

  void Commit(const SpecAndLayout& target, SeriesStore& store, pmu::Nanos now) override
      PMU_REQUIRES(change_mutex, scrape_mutex) {
    if (live_ != nullptr && live_ != prepared_) live_->EndAll(store, now);
    live_ = prepared_;
    has_new_pods_ |= std::exchange(live_pods_, pods_) != pods_;
    live_is_bpf_ = bpf_ != nullptr;
    live_->Commit(target, store, now);
    // A pod's logs may be gone again by the next scrape.
    NameSeries(store);
  }

  void CloseRetired() override PMU_REQUIRES(change_mutex) {
    committed_ = prepared_;
    prepared_->CloseRetired();
  }

  void Read(const BundleChoice& wanted, SeriesStore& store, pmu::Nanos now) override
      PMU_REQUIRES(scrape_mutex) {
    live_->Read(wanted, store, now);
    NameSeries(store);
  }

  TargetHealth Health(const SpecAndLayout& target) const override PMU_REQUIRES(scrape_mutex) {
    TargetHealth health = live_->Health(target);
    health.method = live_is_bpf_ ? "bpf" : "events";
    return health;
  }

 private:
  void NameSeries(SeriesStore& store) PMU_REQUIRES(scrape_mutex) {
    for (auto& [text, series] : store.by_labels()) {
      if (series.info == nullptr || has_new_pods_)
        series.info = CgroupInfo(*series.labels, *live_pods_, series.info);
    }
    has_new_pods_ = false;
  }

  void LogChoice(const TargetConfig& config, const std::string& method, const std::string& reason)
      PMU_REQUIRES(change_mutex) {
    if (logged_ == method + reason) return;
    logged_ = method + reason;
    Log(Level::kInfo, "method chosen",
        {{"target", config.name}, {"method", method}, {"reason", reason}});
  }

  pmu::DescriptorBudget& kernel_;

  std::shared_ptr<const GroupLayout> layout_ ABSL_GUARDED_BY(change_mutex);
  std::shared_ptr<ReplaceableBackend> prepared_ ABSL_GUARDED_BY(change_mutex);
  std::shared_ptr<BpfBackend> bpf_ ABSL_GUARDED_BY(change_mutex);  // The same, or null for events.
  // It keeps a backend that was replaced open until scrapes no longer wait.
  std::shared_ptr<ReplaceableBackend> committed_ ABSL_GUARDED_BY(change_mutex);
  std::shared_ptr<const PodNames> pods_ ABSL_GUARDED_BY(change_mutex);
  std::string logged_ ABSL_GUARDED_BY(change_mutex);

  std::shared_ptr<ReplaceableBackend> live_ ABSL_GUARDED_BY(scrape_mutex);
  std::shared_ptr<const PodNames> live_pods_ ABSL_GUARDED_BY(scrape_mutex);
  bool has_new_pods_ ABSL_GUARDED_BY(scrape_mutex) = false;
  bool live_is_bpf_ ABSL_GUARDED_BY(scrape_mutex) = false;
};

}  // namespace

std::unique_ptr<Backend> MakeCgroupBackend(pmu::DescriptorBudget& kernel) {
  return std::make_unique<CgroupBackend>(kernel);
}

std::string WhyOnlyByEvents(const GroupLayout& layout) {
  for (const GroupSpec& group : layout.groups) {
    if (std::ranges::none_of(group.events, &pmu::Event::needs_slots)) continue;
    return "BPF would stop the PMU to read each of Intel's top-down events. Move the bundle with "
           "those events to a target of its own, so that the other bundles can use BPF";
  }
  return "";
}

}  // namespace exporter
