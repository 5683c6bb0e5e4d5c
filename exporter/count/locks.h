#pragma once

#include "pmu/base/thread.h"

// The two locks of the collector, its targets and their backends. They are global because the
// compiler can check only a mutex that it can name, and a process has just one collector.
namespace exporter {

// Held through a whole round of discovery, a reload or a command. Scrapes never take it, so slow
// work belongs under it.
ABSL_CONST_INIT inline absl::Mutex change_mutex(absl::kConstInit);

// Held while counts are read, and while a change is committed. Scrapes wait for it, so nothing
// under it may block without a deadline.
ABSL_CONST_INIT inline absl::Mutex scrape_mutex ABSL_ACQUIRED_AFTER(change_mutex)(absl::kConstInit);

}  // namespace exporter
