#include "exporter/regions/heartbeat.h"

#include <sys/mman.h>

#include <chrono>
#include <memory>
#include <set>

#include "exporter/base/ticker.h"
#include "pmu/probe/protocol.h"

namespace exporter {
namespace {

constexpr std::size_t kProbeHeaderBytes = kProbeHeaderWords * sizeof(std::uint64_t);

class HeartbeatThread {
 public:
  // It is never destroyed, because the exit joins no thread.
  static HeartbeatThread& Get() {
    static auto* const thread = new HeartbeatThread;
    return *thread;
  }

  void Add(std::uint64_t* word) {
    const absl::MutexLock lock(&mutex_);
    if (ticker_ == nullptr) {
      last_beat_ = Clock::now();
      constexpr std::chrono::nanoseconds kInterval(kProbeHeartbeatNanoseconds);
      ticker_ = std::make_unique<Ticker>("pmu-heartbeat", kInterval, [this] { Beat(); });
    }
    words_.insert(word);
  }

  void Remove(std::uint64_t* word) {
    // It is joined after the lock, which a beat may be waiting for.
    std::unique_ptr<Ticker> unused;
    const absl::MutexLock lock(&mutex_);
    words_.erase(word);
    if (words_.empty()) unused = std::move(ticker_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  // A word that is still set keeps its value, which tells how late the first beat came.
  void Beat() {
    const absl::MutexLock lock(&mutex_);
    const Clock::time_point now = Clock::now();
    const std::chrono::nanoseconds interval = now - std::exchange(last_beat_, now);
    for (std::uint64_t* word : words_) {
      if (__atomic_load_n(word, __ATOMIC_RELAXED) == 0)
        __atomic_store_n(word, interval.count(), __ATOMIC_RELAXED);
    }
  }

  absl::Mutex mutex_;
  std::set<std::uint64_t*> words_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point last_beat_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Ticker> ticker_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

Heartbeat::Heartbeat(int file) {
  void* const address =
      ::mmap(nullptr, kProbeHeaderBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (address == MAP_FAILED) return;
  header_ = static_cast<std::uint64_t*>(address);
  HeartbeatThread::Get().Add(header_ + kProbeHeaderHeartbeat);
}

Heartbeat::~Heartbeat() {
  if (header_ == nullptr) return;
  HeartbeatThread::Get().Remove(header_ + kProbeHeaderHeartbeat);
  ::munmap(header_, kProbeHeaderBytes);
}

}  // namespace exporter
