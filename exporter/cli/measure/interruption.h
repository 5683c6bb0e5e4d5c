#pragma once

#include <csignal>

namespace exporter {

// The signal with which the user has asked a measurement to end early, or 0.
inline volatile std::sig_atomic_t was_interrupted = 0;

inline void CatchInterruptions(std::initializer_list<int> signals) {
  for (const int caught : signals)
    std::signal(caught, [](int signal) { was_interrupted = signal; });
}

}  // namespace exporter
