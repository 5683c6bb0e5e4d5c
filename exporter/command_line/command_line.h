#pragma once

namespace exporter {

// Parses the arguments, runs the daemon or a subcommand, and returns the exit status.
int RunCommandLine(int argc, char** argv);

}  // namespace exporter
