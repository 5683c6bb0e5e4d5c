#include "exporter/serve/response_thread.h"

namespace exporter {

ResponseThread::~ResponseThread() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

HttpResponse ResponseThread::Run(const std::function<HttpResponse()>& answer) {
  const std::lock_guard turn(turn_);
  std::unique_lock lock(mutex_);
  pending_ = &answer;
  lock.unlock();  // Or the other thread would wake only to wait for it.
  changed_.notify_one();
  lock.lock();
  changed_.wait(lock, [this] { return pending_ == nullptr; });
  return std::move(response_);
}

void ResponseThread::AnswerUntilStopped() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return pending_ != nullptr || is_stopping_; });
    if (is_stopping_) return;
    response_ = (*pending_)();
    pending_ = nullptr;
    lock.unlock();
    changed_.notify_one();
  }
}

}  // namespace exporter
