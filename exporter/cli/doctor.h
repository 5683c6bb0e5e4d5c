#pragma once

#include <string>

#include "exporter/cli/command_context.h"
#include "exporter/cli/text_table.h"

namespace exporter {

// What this host offers, what the configuration needs of it, and the fix for each problem.
std::string Diagnose(const CommandContext& context, pmu::Kernel& kernel, const Style& style);

int RunDoctor(const Options& options);

}  // namespace exporter
