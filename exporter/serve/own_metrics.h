#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>

#include <array>
#include <atomic>
#include <string>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "exporter/serve/process_metrics.h"
#include "exporter/serve/status_json.h"
#include "pmu/perf/descriptor_budget.h"

namespace exporter {

// The pmu_exporter_* and process_* families. Any thread may call it, but only one at a time may
// call AppendTo.
class OwnMetrics {
 public:
  explicit OwnMetrics(const pmu::DescriptorBudget& descriptors);

  // A fault in the web configuration may name its users, so a scraper gets this in its place.
  static constexpr const char* kWebConfigRefused =
      "the file of --web.config.file, or a file that it names, was not taken; see the log";

  void NoteReload(const absl::Status& outcome);
  void NoteRefusedRequest() { request_errors_->Increment(); }
  void NoteWebConfig(bool is_in_force);

  // Whether the configuration and the web configuration are both in force as they were last read.
  bool last_reload_succeeded() const { return is_config_in_force_ && is_web_config_in_force_; }
  LastReload last_reload() const;
  void AppendTo(std::string& text, pmu::Nanos scrape_duration);

 private:
  prometheus::Gauge& AddGauge(const char* name, const char* help,
                              const prometheus::Labels& labels = {});

  const pmu::DescriptorBudget& descriptors_;
  std::atomic<bool> is_config_in_force_ = false;
  std::atomic<bool> is_web_config_in_force_ = true;
  mutable absl::Mutex mutex_;
  LastReload last_reload_ ABSL_GUARDED_BY(mutex_);
  double web_config_refused_at_ ABSL_GUARDED_BY(mutex_) = 0;
  const ProcessMetrics process_;
  const LoneSeries scrape_duration_{"pmu_exporter_scrape_duration_seconds",
                                    "Time taken to read the counters and format this response."};
  prometheus::Registry registry_;
  prometheus::Gauge& reload_successful_;
  prometheus::Gauge& reload_time_;
  prometheus::Gauge& open_descriptors_;
  prometheus::Counter* reload_errors_;
  prometheus::Counter* request_errors_;
  prometheus::Counter* dropped_log_lines_;
  // The registry seldom changes, and serializing it would be a tenth of a small scrape.
  std::string registry_text_;
  std::array<double, 6> serialized_values_{};
};

}  // namespace exporter
