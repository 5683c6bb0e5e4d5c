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
};

// Keeps the settings in step with their files, so that a renewed certificate or a new password
// needs no reload. Any thread may call it.
class WebSettingsWatch {
 public:
  // An empty path gives plain HTTP for anyone.
  static absl::StatusOr<std::unique_ptr<WebSettingsWatch>> Load(const std::string& path);

  explicit WebSettingsWatch(std::string path) : path_(std::move(path)) {}

  // Reads the files again, unless that was done within `max_age`. If they have a fault, it logs
  // that once, and the old settings stay in force.
  std::shared_ptr<const WebSettings> Current(std::chrono::milliseconds max_age = {});

  // Why the files, as they were last read, are not in force.
  absl::Status fault() const;

 private:
  using Texts = std::map<std::string, absl::StatusOr<std::string>>;  // By path.

  bool HaveFilesChanged() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Reload() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string path_;
  mutable absl::Mutex mutex_;
  std::chrono::steady_clock::time_point read_at_ ABSL_GUARDED_BY(mutex_);
  Texts texts_ ABSL_GUARDED_BY(mutex_);  // What the last Reload read, whether or not it succeeded.
  absl::Status fault_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const WebSettings> settings_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace exporter
