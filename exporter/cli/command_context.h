#pragma once

#include "absl/status/statusor.h"
#include "exporter/config/config.h"
#include "exporter/daemon/options.h"
#include "exporter/plan/host.h"

namespace exporter {

// What a command that runs on its own works with.
struct CommandContext {
  Config config;
  Host host;  // This one, or the one that --cpu names.
};

absl::StatusOr<CommandContext> LoadCommandContext(const Options& options);

// Prints the message to standard error, and returns the exit status.
int Fail(const absl::Status& status);

// A bundle of the library, or the file that a name with a slash or a YAML ending points to.
absl::StatusOr<std::shared_ptr<const Bundle>> FindBundleOrFile(BundleLibrary& library,
                                                               const std::string& name);

// "0x728"
std::string HexText(std::uint64_t number);

}  // namespace exporter
