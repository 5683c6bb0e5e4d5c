#pragma once

#include <functional>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "exporter/serve/http_server.h"

namespace exporter {

// Makes responses one at a time, on a thread of its own. glibc keeps up to 240 KB of freed blocks
// for each thread, so making them on the 64 HTTP workers would come to hold megabytes.
class ResponseThread {
 public:
  explicit ResponseThread(const char* name);
  ~ResponseThread();

  // Waits for its turn, and then for the response.
  HttpResponse Run(const std::function<HttpResponse()>& respond);

 private:
  void RespondUntilStopped();

  absl::Mutex turn_;  // Held by the caller whose response is being made.
  absl::Mutex mutex_ ABSL_ACQUIRED_AFTER(turn_);
  const std::function<HttpResponse()>* respond_ ABSL_GUARDED_BY(mutex_) = nullptr;  // Null to stop.
  HttpResponse response_ ABSL_GUARDED_BY(mutex_);
  bool has_request_ ABSL_GUARDED_BY(mutex_) = false;
  bool has_response_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace exporter
