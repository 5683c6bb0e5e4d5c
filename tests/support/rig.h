#pragma once

#include <string>

#include "exporter/collect/collector.h"
#include "exporter/serve/exposition.h"
#include "tests/support/fake_host.h"
#include "tests/support/scrape.h"

namespace testing_support {

// The real collector and text writer on a fake host.
class Rig : public FakeHost {
 public:
  // A fake dataplane on a busy machine can take longer than a real one is given.
  static constexpr exporter::PacketWaits kPatientWaits{std::chrono::seconds(30),
                                                       std::chrono::seconds(30)};

  explicit Rig(const std::string& tree, std::size_t descriptors = 100'000)
      : FakeHost(tree), collector(kernel, roots(), descriptors) {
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

  Scrape After(double seconds) {
    kernel.Sleep(pmu::Nanos(static_cast<std::int64_t>(seconds * 1e9)));
    snapshot_ = collector.Read();
    return Scrape(writer_.Write(*snapshot_));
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

  exporter::Collector collector;

 private:
  exporter::ExpositionWriter writer_;
  std::shared_ptr<const exporter::Snapshot> snapshot_;
};

}  // namespace testing_support
