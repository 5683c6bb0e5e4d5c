#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "exporter/serve/http_server.h"

namespace exporter {

// Makes answers one at a time, on a thread of its own. glibc keeps up to 240 KB of freed blocks for
// each thread, so answers made on the many HTTP workers would come to hold megabytes.
class ResponseThread {
 public:
  ResponseThread() = default;
  ~ResponseThread();

  // Waits for its turn, and then for the answer.
  HttpResponse Run(const std::function<HttpResponse()>& answer);

 private:
  void AnswerUntilStopped();

  std::mutex turn_;
  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<HttpResponse()>* pending_ = nullptr;
  HttpResponse response_;
  bool is_stopping_ = false;
  std::thread thread_{[this] { AnswerUntilStopped(); }};
};

}  // namespace exporter
