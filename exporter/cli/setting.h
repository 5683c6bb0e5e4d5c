#pragma once

#include "absl/status/statusor.h"
#include "exporter/collect/host.h"
#include "exporter/config/config.h"
#include "exporter/options.h"

namespace exporter {

// What a command that runs on its own works with.
struct Setting {
  Config config;
  Host host;  // This one, or the one that --cpu names.
};

absl::StatusOr<Setting> LoadSetting(const Options& options);

// Prints the message to standard error, and returns the exit status.
int Fail(const absl::Status& status);

}  // namespace exporter
