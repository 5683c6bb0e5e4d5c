#pragma once

#include <initializer_list>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace exporter {

enum class Level { kDebug, kInfo, kWarn, kError };

using LogFields = std::initializer_list<std::pair<absl::string_view, absl::string_view>>;

void SetLogLevel(Level least);

// One line of logfmt, without the time. A field with an empty value is left out.
std::string FormatLogLine(Level level, absl::string_view message, LogFields fields);

// Writes that line to standard error.
void Log(Level level, absl::string_view message, LogFields fields = {});

}  // namespace exporter
