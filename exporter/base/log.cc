#include "exporter/base/log.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <deque>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "pmu/base/text.h"
#include "pmu/base/thread.h"

namespace exporter {
namespace {

std::atomic<Level> least_level = Level::kInfo;
std::atomic<std::uint64_t> dropped_lines = 0;

// Only this queue's own thread writes to standard error, so only that thread can block on it.
// Setting O_NONBLOCK instead would affect every process that shares the pipe or terminal.
class LogQueue {
 public:
  // The queue is never destroyed, because its thread may be blocked when the process exits.
  static LogQueue& Get() {
    static auto* const kQueue = new LogQueue;
    return *kQueue;
  }

  void Add(std::string line) {
    constexpr std::size_t kMaxQueuedBytes = 1 << 20;
    const absl::MutexLock lock(&mutex_);
    if (queued_bytes_ > kMaxQueuedBytes) {
      ++dropped_lines;
      return;
    }
    queued_bytes_ += line.size();
    lines_.push_back(std::move(line));
  }

  void Flush() {
    const absl::MutexLock lock(&mutex_);
    mutex_.Await(absl::Condition(this, &LogQueue::IsWritten));
  }

 private:
  LogQueue() {
    pmu::StartThread("pmu-log", [this] {
      while (true) WriteNextLine();
    }).detach();
  }

  bool HasLines() const PMU_REQUIRES(mutex_) { return !lines_.empty(); }
  bool IsWritten() const PMU_REQUIRES(mutex_) { return queued_bytes_ == 0; }

  void WriteNextLine() {
    mutex_.Lock();
    mutex_.Await(absl::Condition(this, &LogQueue::HasLines));
    const std::string line = std::move(lines_.front());
    lines_.pop_front();
    mutex_.Unlock();
    if (::write(STDERR_FILENO, line.data(), line.size()) != std::ssize(line)) ++dropped_lines;
    const absl::MutexLock lock(&mutex_);
    queued_bytes_ -= line.size();
  }

  absl::Mutex mutex_;
  std::deque<std::string> lines_ ABSL_GUARDED_BY(mutex_);
  std::size_t queued_bytes_ ABSL_GUARDED_BY(mutex_) = 0;  // Includes the line being written.
};

void AppendField(std::string& line, absl::string_view key, absl::string_view value) {
  std::string text = pmu::Printable(value);
  if (text.find_first_of(" =\"\\") != std::string::npos)
    text = absl::StrCat("\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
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
  LogVerbatim(absl::StrCat(
      "ts=", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()), " ",
      FormatLogLine(level, message, fields)));
}

void LogVerbatim(absl::string_view line) { LogQueue::Get().Add(absl::StrCat(line, "\n")); }

void FlushLog() { LogQueue::Get().Flush(); }

std::uint64_t DroppedLogLines() { return dropped_lines; }

}  // namespace exporter
