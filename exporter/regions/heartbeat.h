#pragma once

#include <cstdint>

namespace exporter {

// Keeps setting kProbeHeaderHeartbeat in one thread's shared memory. All heartbeats share the
// thread `pmu-heartbeat`, which exists only while there is one. It reads no group and interrupts no
// CPU.
class Heartbeat {
 public:
  // `file` must be sealed against shrinking.
  explicit Heartbeat(int file);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat();

  bool is_beating() const { return header_ != nullptr; }

 private:
  std::uint64_t* header_ = nullptr;
};

}  // namespace exporter
