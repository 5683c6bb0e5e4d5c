#include "exporter/serve/own_metrics.h"

#include <prometheus/text_serializer.h>

#include <ctime>

#include "exporter/base/log.h"
#include "exporter/base/version.h"

namespace exporter {
namespace {

double UnixSecondsNow() { return static_cast<double>(std::time(nullptr)); }

}  // namespace

OwnMetrics::OwnMetrics(const pmu::DescriptorBudget& descriptors)
    : descriptors_(descriptors),
      reload_successful_(AddGauge("config_last_reload_successful",
                                  "1 if the last load of the configuration succeeded.")),
      reload_time_(AddGauge("config_last_reload_success_timestamp_seconds",
                            "When the current configuration was loaded, in Unix time.")),
      open_descriptors_(AddGauge("open_descriptors",
                                 "File descriptors that the exporter holds for perf events.")) {
  AddGauge("max_descriptors",
           "Maximum number of file descriptors that the exporter may use for perf events.")
      .Set(static_cast<double>(descriptors.budget()));
  AddGauge("build_info", "The exporter's version. Always 1.", {{"version", kVersion}}).Set(1);
  auto& errors = prometheus::BuildCounter()
                     .Name("pmu_exporter_errors_total")
                     .Help("Reloads that failed, and HTTP requests that were refused.")
                     .Register(registry_);
  reload_errors_ = &errors.Add({{"kind", "reload"}});
  request_errors_ = &errors.Add({{"kind", "request"}});
  dropped_log_lines_ =
      &prometheus::BuildCounter()
           .Name("pmu_exporter_log_lines_dropped_total")
           .Help("Log lines that were dropped because they could not be written to standard error.")
           .Register(registry_)
           .Add({});
}

prometheus::Gauge& OwnMetrics::AddGauge(const char* name, const char* help,
                                        const prometheus::Labels& labels) {
  const std::string full_name = std::string("pmu_exporter_") + name;
  return prometheus::BuildGauge().Name(full_name).Help(help).Register(registry_).Add(labels);
}

void OwnMetrics::NoteReload(const absl::Status& outcome) {
  const absl::MutexLock lock(&mutex_);
  last_reload_ = {UnixSecondsNow(), std::string(outcome.message())};
  is_config_in_force_ = outcome.ok();
  if (outcome.ok()) {
    reload_time_.Set(last_reload_.time);
  } else {
    reload_errors_->Increment();
  }
}

void OwnMetrics::NoteWebConfig(bool is_in_force) {
  const absl::MutexLock lock(&mutex_);
  if (is_web_config_in_force_.exchange(is_in_force) && !is_in_force)
    web_config_refused_at_ = UnixSecondsNow();
}

LastReload OwnMetrics::last_reload() const {
  const absl::MutexLock lock(&mutex_);
  if (!last_reload_.error.empty() || is_web_config_in_force_) return last_reload_;
  return {web_config_refused_at_, kWebConfigRefused};
}

void OwnMetrics::AppendTo(std::string& text, pmu::Nanos scrape_duration) {
  reload_successful_.Set(last_reload_succeeded() ? 1 : 0);
  open_descriptors_.Set(static_cast<double>(descriptors_.open_count()));
  dropped_log_lines_->Increment(static_cast<double>(DroppedLogLines()) -
                                dropped_log_lines_->Value());
  const std::array values = {reload_successful_.Value(), reload_time_.Value(),
                             open_descriptors_.Value(),  reload_errors_->Value(),
                             request_errors_->Value(),   dropped_log_lines_->Value()};
  if (std::exchange(serialized_values_, values) != values || registry_text_.empty())
    registry_text_ = prometheus::TextSerializer().Serialize(registry_.Collect());
  text += registry_text_;
  scrape_duration_.Append(pmu::Seconds(scrape_duration), text);
  process_.AppendTo(text);
}

}  // namespace exporter
