#include "exporter/log.h"

#include <array>
#include <atomic>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "pmu/text.h"

namespace exporter {
namespace {

std::atomic<Level> least_level = Level::kInfo;

void AppendField(std::string& line, absl::string_view key, absl::string_view value) {
  std::string text = pmu::Printable(value);
  if (text.find_first_of(" =\"\\") != std::string::npos) {
    text = absl::StrCat("\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
  }
  if (!text.empty()) absl::StrAppend(&line, " ", key, "=", text);
}

}  // namespace

void SetLogLevel(Level least) { least_level = least; }

std::string FormatLogLine(Level level, absl::string_view message, LogFields fields) {
  static constexpr std::array kNames = {"debug", "info", "warn", "error"};
  std::string line = absl::StrCat("level=", kNames.at(static_cast<std::size_t>(level)));
  AppendField(line, "msg", message);
  for (const auto& [key, value] : fields) AppendField(line, key, value);
  return line;
}

void Log(Level level, absl::string_view message, LogFields fields) {
  if (level < least_level) return;
  const std::string line = absl::StrCat(
      "ts=", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()), " ",
      FormatLogLine(level, message, fields), "\n");
  std::fputs(line.c_str(), stderr);
}

}  // namespace exporter
