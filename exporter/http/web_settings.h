#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "exporter/http/passwords.h"
#include "exporter/http/tls_context.h"

namespace exporter {

// What --web.config.file and the files that it names say, ready for use.
struct WebSettings {
  std::shared_ptr<const TlsContext> tls;  // Null for plain HTTP.
  std::string headers;                    // Each ends in "\r\n".
  std::shared_ptr<Passwords> passwords;   // Null if anyone may ask.
  std::shared_ptr<RateLimiter> limiter;   // Null if they may ask at any rate.
};

// Keeps the settings in step with their files, so that a renewed certificate or a new password
// needs no reload. What protects less waits for a reload, since a file that is caught half written
// looks just like it. Any thread may call it.
class WebSettingsWatch {
 public:
  // An empty path gives plain HTTP for anyone.
  static absl::StatusOr<std::unique_ptr<WebSettingsWatch>> Load(const std::string& path);

  explicit WebSettingsWatch(std::string path) : path_(std::move(path)) {}

  // Reads the files again, for a new connection always, and otherwise once a second. If they have a
  // fault, it logs that once, and the old settings stay in force.
  std::shared_ptr<const WebSettings> Current(bool is_new_connection = true);

  // Whether a reload would take the files as they are now. It changes nothing.
  absl::Status CheckFiles() const;

  // Takes whatever the files say, as the user has asked for.
  absl::Status Reload();

  // Why the files, as they were last read, are not in force.
  absl::Status fault() const;

 private:
  enum class Weaker { kRefuse, kTake };
  using Texts = std::map<std::string, absl::StatusOr<std::string>>;  // By path.

  bool HaveFilesChanged() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<std::string> ReadText(const std::string& origin, const std::string& path)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Read(Weaker weaker) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Use(WebConfig config) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ReadAndLog(Weaker weaker) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string path_;
  mutable absl::Mutex mutex_;
  std::chrono::steady_clock::time_point read_at_ ABSL_GUARDED_BY(mutex_);
  Texts texts_ ABSL_GUARDED_BY(mutex_);  // What was read last, whether or not it was taken.
  absl::Status fault_ ABSL_GUARDED_BY(mutex_);
  WebConfig config_ ABSL_GUARDED_BY(mutex_);  // That of `settings_`.
  std::shared_ptr<const WebSettings> settings_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace exporter
