#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>

#include <string>

#include "exporter/serve/process_metrics.h"
#include "pmu/perf/descriptor_budget.h"

namespace exporter {

// The pmu_exporter_* and process_* families. Any thread may call it, but only one at a time may
// call AppendTo.
class OwnMetrics {
 public:
  explicit OwnMetrics(const pmu::DescriptorBudget& descriptors);

  void NoteReload(bool succeeded);
  void NoteScrape(pmu::Nanos duration) { scrape_duration_.Set(pmu::Seconds(duration)); }
  void NoteRefusedRequest() { request_errors_->Increment(); }

  bool last_reload_succeeded() const { return reload_successful_.Value() != 0; }
  void AppendTo(std::string& text);

 private:
  prometheus::Gauge& AddGauge(const char* name, const char* help,
                              const prometheus::Labels& labels = {});

  const pmu::DescriptorBudget& descriptors_;
  const ProcessMetrics process_;
  prometheus::Registry registry_;
  prometheus::Gauge& reload_successful_;
  prometheus::Gauge& reload_time_;
  prometheus::Gauge& scrape_duration_;
  prometheus::Gauge& open_descriptors_;
  prometheus::Counter* reload_errors_;
  prometheus::Counter* request_errors_;
  prometheus::Counter* dropped_log_lines_;
};

}  // namespace exporter
