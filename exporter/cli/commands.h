#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "exporter/base/json.h"
#include "exporter/daemon/daemon.h"

// The subcommands, each in the file of its name. Each returns the exit status.
namespace exporter {

int RunCheck(const Options& options);
int RunDoctor(const Options& options);
int RunEval(const Options& options);
int RunHealth(const Options& options);
int RunImport(const Options& options);
int RunOwnFolder(const Options& options);
int RunSelftest(const Options& options);
int RunShowBundle(const Options& options);
int RunShowEvent(const Options& options);
int RunShowMetric(const Options& options);
int RunShowSource(const Options& options);
int RunStat(const Options& options);

// These ask a running daemon, and are in remote.cc. The second sends `command`, and then shows what
// counts where.
int RunShowStatistics(const Options& options);
int RunControlCommand(const std::string& command, const Options& options);
// Fails with kNotFound if no daemon has that control socket.
absl::StatusOr<Json> AskDaemon(const Options& options, const std::string& command);

}  // namespace exporter
