#include "exporter/cli/setting.h"

#include <iostream>

#include "pmu/descriptor_keeper.h"
#include "pmu/status.h"

namespace exporter {

absl::StatusOr<Setting> LoadSetting(const Options& options) {
  pmu::RaiseDescriptorLimit();
  absl::StatusOr<Config> config = LoadConfig(options.config_file);
  PMU_RETURN_IF_ERROR(config.status());
  absl::StatusOr<pmu::Machine> machine =
      options.cpu.empty() ? pmu::ReadMachine(*config->catalog, options.roots)
                          : pmu::ImagineMachine(*config->catalog, options.roots, options.cpu);
  PMU_RETURN_IF_ERROR(machine.status());
  const pmu::Topology topology = pmu::ReadTopology(*machine);
  return Setting{*std::move(config),
                 {std::make_shared<const pmu::Machine>(*std::move(machine)), topology}};
}

int Fail(const absl::Status& status) {
  std::cerr << status.message() << "\n";
  return 1;
}

}  // namespace exporter
