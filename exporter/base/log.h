#pragma once

#include <cstdint>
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

// Queues that line for standard error, and never waits for it to be written. If the reader of
// standard error has stalled and the queue is full, the line is dropped and counted.
void Log(Level level, absl::string_view message, LogFields fields = {});

// As Log, for a line that must appear as it is, such as a fault that editors jump to.
void LogVerbatim(absl::string_view line);

// Waits until every queued line is written, however long that takes.
void FlushLog();

std::uint64_t DroppedLogLines();

}  // namespace exporter
