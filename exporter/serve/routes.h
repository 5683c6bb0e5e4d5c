#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "exporter/collect/collector.h"
#include "exporter/http/allow_list.h"
#include "exporter/http/gzip.h"
#include "exporter/http/http.h"
#include "exporter/http/web_settings.h"
#include "exporter/serve/exposition.h"
#include "exporter/serve/own_metrics.h"

namespace exporter {

// What /-/healthy says if something is stuck.
absl::Status CheckHealth();

// What the daemon answers over HTTP. None of it changes what is counted. Any thread may call it.
class Routes {
 public:
  Routes(Collector& collector, OwnMetrics& own_metrics, AllowList allowed, WebSettingsWatch& web)
      : collector_(collector), own_metrics_(own_metrics), allowed_(std::move(allowed)), web_(web) {}

  HttpResponse Answer(const HttpRequest& request);

  // To be called once the collector is configured. Scrapes wait for it.
  void SetReady() {
    is_ready_ = true;
    is_ready_.notify_all();
  }

 private:
  // The text of the last snapshot. Scrapes that share a reading share it.
  struct Exposition {
    ExpositionWriter writer;
    std::weak_ptr<const Snapshot> snapshot;
    std::uint64_t released = 0;
    bool reload_succeeded = false;
    std::shared_ptr<const std::string> text;
    std::shared_ptr<const std::string> compressed;
  };

  HttpResponse Route(const HttpRequest& request, const WebSettings& web);
  HttpResponse Metrics(const HttpRequest& request);
  HttpResponse Status(const HttpRequest& request);

  Collector& collector_;
  OwnMetrics& own_metrics_;
  const AllowList allowed_;
  WebSettingsWatch& web_;
  std::atomic<bool> is_ready_ = false;

  // Each route makes one response at a time, which bounds the memory. The status page has a lock of
  // its own, so that its viewers do not hold up scrapes.
  absl::Mutex metrics_mutex_;
  Exposition of_all_ ABSL_GUARDED_BY(metrics_mutex_);
  Exposition of_selection_ ABSL_GUARDED_BY(metrics_mutex_);
  Gzip gzip_ ABSL_GUARDED_BY(metrics_mutex_);
  absl::Mutex status_mutex_;
};

}  // namespace exporter
