#pragma once

namespace exporter {

// Runs the daemon or a subcommand, and returns the exit status.
int RunCommandLine(int argc, char** argv);

}  // namespace exporter
