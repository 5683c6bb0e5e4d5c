#pragma once

#include <csignal>

namespace exporter {

// Whether the user has asked a measurement to end early.
inline volatile std::sig_atomic_t was_interrupted = 0;

inline void CatchInterruptions(std::initializer_list<int> signals) {
  for (const int caught : signals) std::signal(caught, [](int) { was_interrupted = 1; });
}

}  // namespace exporter
