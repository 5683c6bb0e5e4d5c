#include "exporter/serve/response_thread.h"

#include "pmu/base/thread.h"

namespace exporter {

ResponseThread::ResponseThread(const char* name)
    : thread_(pmu::StartThread(name, [this] { RespondUntilStopped(); })) {}

ResponseThread::~ResponseThread() {
  mutex_.Lock();
  has_request_ = true;
  mutex_.Unlock();
  thread_.join();
}

HttpResponse ResponseThread::Run(const std::function<HttpResponse()>& respond) {
  const absl::MutexLock turn(&turn_);
  const absl::MutexLock lock(&mutex_);
  respond_ = &respond;
  has_request_ = true;
  mutex_.Await(absl::Condition(&has_response_));
  has_response_ = false;
  return std::move(response_);
}

void ResponseThread::RespondUntilStopped() {
  const absl::MutexLock lock(&mutex_);
  while (true) {
    mutex_.Await(absl::Condition(&has_request_));
    if (respond_ == nullptr) return;
    response_ = (*std::exchange(respond_, nullptr))();
    has_request_ = false;
    has_response_ = true;
  }
}

}  // namespace exporter
