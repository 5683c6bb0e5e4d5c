#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "exporter/http/http_server.h"
#include "exporter/serve/routes.h"
#include "tests/support/rig.h"

namespace testing_support {

// The real HTTP server and routes in front of a rig, on loopback.
class ServedRig {
 public:
  // `before_answer` can let time pass on the rig. Requests run one at a time.
  ServedRig(Rig& rig, const std::function<void(const exporter::HttpRequest&)>& before_answer)
      : own_(rig.collector.descriptors()), routes_(rig.collector, own_, {}, *web_) {
    routes_.SetReady();
    const auto answer = [this, gate = gate_, before_answer](const exporter::HttpRequest& request) {
      const std::lock_guard lock(gate->mutex);
      if (!gate->is_open) return exporter::PlainText(503, "The test has ended.\n");
      before_answer(request);
      return routes_.Answer(request);
    };
    address_ =
        exporter::StartHttpServer(
            {.addresses = {{"127.0.0.1"}}, .handler = answer, .descriptors = [] { return 100; }})
            .value()[0];
  }
  ~ServedRig() {
    const std::unique_lock lock = Pause();
    gate_->is_open = false;
  }

  // No request is answered while the lock is held.
  std::unique_lock<std::mutex> Pause() { return std::unique_lock(gate_->mutex); }
  const exporter::ListenAddress& address() const { return address_; }

 private:
  // The server runs until the process ends, and so outlives this object.
  struct Gate {
    std::mutex mutex;
    bool is_open = true;
  };

  std::shared_ptr<Gate> gate_ = std::make_shared<Gate>();
  std::unique_ptr<exporter::WebSettingsWatch> web_ = exporter::WebSettingsWatch::Load("").value();
  exporter::OwnMetrics own_;
  exporter::Routes routes_;
  exporter::ListenAddress address_;
};

}  // namespace testing_support
