#pragma once

#include <string>

#include "absl/strings/str_cat.h"
#include "exporter/collect/collector.h"
#include "exporter/serve/exposition.h"
#include "tests/support/fake_host.h"
#include "tests/support/scrape.h"

namespace testing_support {

// A bundle with the counters NAME0 and so on, each of which takes a general counter.
inline std::string WideBundle(const std::string& name, int count, int first_code,
                              const std::string& more = "") {
  std::string text = "requires: {vendor: [intel, amd]}\ncounters:\n";
  for (int i = 0; i < count; ++i)
    absl::StrAppend(&text, "  ", name, i, ": r", first_code + i, "\n");
  return absl::StrCat(text, more, "metrics: {", name, "_ratio: ", name, "0 / ", name, "1}\n");
}

// The real collector and text writer on a fake host.
class Rig : public FakeHost {
 public:
  // A fake dataplane on a busy machine can take longer than a real one is given.
  static constexpr exporter::PacketWaits kPatientWaits{std::chrono::seconds(30),
                                                       std::chrono::seconds(30)};

  explicit Rig(const std::string& tree, std::size_t descriptors = 100'000)
      : FakeHost(tree), collector(kernel, workbench, roots(), descriptors) {
    std::filesystem::create_directory(dir / "bundles");
    collector.SetPacketWaits(kPatientWaits);
  }

  void AddBundle(const std::string& name, const std::string& text) {
    dir.Write("bundles/" + name + ".yaml", text);
  }

  // Also reloads. An empty text means the built-in configuration.
  void Configure(const std::string& text) {
    const std::string path =
        text.empty() ? "" : dir.Write("exporter.yaml", "bundle_dirs: [bundles]\n" + text);
    const absl::Status status = collector.Configure(
        std::make_shared<const exporter::Config>(exporter::LoadConfig(path).value()));
    if (!status.ok()) throw std::runtime_error(status.ToString());
  }

  Scrape After(double seconds, const exporter::Selection& selection = {}) {
    kernel.Sleep(pmu::Nanos(static_cast<std::int64_t>(seconds * 1e9)));
    return ScrapeAs({selection});
  }

  Scrape ScrapeAs(const exporter::MetricsReader& reader) {
    const exporter::Collector::Scraped scraped = collector.Scrape(reader, collector.Now());
    snapshot_ = scraped.snapshot;
    return Scrape(writer_.Write(*snapshot_, scraped.released));
  }

  // Lets time pass with a round of discovery every two seconds, and then scrapes.
  Scrape AfterRounds(int rounds) {
    for (int round = 0; round < rounds; ++round) {
      collector.Discover();
      kernel.Sleep(std::chrono::seconds(2));
    }
    return After(0);
  }

  // The status once the gaps so far have been shown for long enough. No discovery runs meanwhile.
  std::string StatusAfterGaps(const std::string& bundle) {
    kernel.SkipAhead(std::chrono::minutes(2));
    return After(0.01).Status("t", bundle);
  }

  // Of the last scrape.
  std::string Message(const std::string& target, const std::string& bundle) const {
    for (const exporter::TargetReport& report : snapshot_->targets) {
      for (const exporter::BundleReport& one : report.bundles) {
        if (report.name == target && one.bundle->name == bundle) return one.message;
      }
    }
    return "(none)";
  }

  // Of the last scrape, for a test whose made-up counts need not keep a bundle's bounds.
  std::string StatusBarringBounds() const {
    exporter::BundleHealth health = snapshot_->targets.at(0).bundles.at(0).health;
    for (const auto& [reason, instances] : std::exchange(health.flaws, {})) {
      if (reason.cause() != pmu::Cause::kImpossible) health.flaws.Add(reason);
    }
    return std::string(pmu::StatusName(health.Status()));
  }

  exporter::Collector collector;

 private:
  exporter::ExpositionWriter writer_;
  std::shared_ptr<const exporter::Snapshot> snapshot_;
};

inline std::vector<std::string> NotesOf(const exporter::BundlePlan& plan) {
  std::vector<std::string> notes;
  notes.reserve(plan.notes.size());
  for (const exporter::PlanNote& note : plan.notes) notes.emplace_back(note.reason.message());
  return notes;
}

// Has the target "t" count just this bundle for a moment, on all CPUs or units, or on the threads
// of "app".
inline Scrape CountAlone(Rig& rig, const exporter::Bundle& bundle) {
  std::string selector = "cpus: all";
  if (bundle.scopes[0] == exporter::Scope::kThread) selector = "threads: {process: app}";
  if (bundle.scopes[0] == exporter::Scope::kCgroup) selector = "cgroups: /";
  if (bundle.scopes[0] == exporter::Scope::kUncore) selector = "uncore: all";
  rig.Configure(absl::StrCat("targets: {t: {", selector, ", bundles: ", bundle.name, "}}"));
  return rig.After(0.02);
}

}  // namespace testing_support
