#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "exporter/collect/collector.h"
#include "exporter/serve/allow_list.h"
#include "exporter/serve/exposition.h"
#include "exporter/serve/gzip.h"
#include "exporter/serve/http_server.h"
#include "exporter/serve/own_metrics.h"
#include "exporter/serve/response_thread.h"

namespace exporter {

// What the daemon answers over HTTP. None of it changes any state.
class Routes {
 public:
  Routes(Collector& collector, OwnMetrics& own_metrics, AllowList allowed = {})
      : collector_(collector), own_metrics_(own_metrics), allowed_(std::move(allowed)) {}

  HttpResponse Answer(const HttpRequest& request);

  // To be called once the collector is configured. Scrapes wait for it.
  void SetReady() {
    is_ready_ = true;
    is_ready_.notify_all();
  }

 private:
  HttpResponse Metrics(pmu::Nanos asked_at, bool gzip);
  HttpResponse Status(pmu::Nanos asked_at, bool gzip);

  Collector& collector_;
  OwnMetrics& own_metrics_;
  const AllowList allowed_;
  std::atomic<bool> is_ready_ = false;

  // Only metrics_thread_ uses these. Scrapes that share a reading share its text.
  ExpositionWriter writer_;
  Gzip gzip_;
  std::weak_ptr<const Snapshot> written_;
  bool written_reload_succeeded_ = false;
  std::shared_ptr<const std::string> text_;
  std::shared_ptr<const std::string> compressed_;
  ResponseThread metrics_thread_{"pmu-metrics"};

  // The status page has a thread of its own, so that its viewers do not hold up scrapes.
  ResponseThread status_thread_{"pmu-status"};
};

}  // namespace exporter
