#pragma once

#include "pmu/base/thread.h"

// The two locks of the collector, its targets and their backends. They are global because the
// compiler can check only a mutex that it can name, and a process has just one collector.
namespace exporter {

// Held while targets are prepared and committed. Scrapes never take it, so slow work goes here.
ABSL_CONST_INIT inline absl::Mutex change_mutex(absl::kConstInit);

// Held while counts are read, and while a change is committed. Scrapes wait for it, so only calls
// into the kernel itself may block under it without a deadline.
ABSL_CONST_INIT inline absl::Mutex scrape_mutex ABSL_ACQUIRED_AFTER(change_mutex)(absl::kConstInit);

}  // namespace exporter
