#include "exporter/serve/control_server.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "exporter/base/json.h"
#include "pmu/base/status.h"

namespace exporter {

absl::StatusOr<std::unique_ptr<ControlServer>> ControlServer::Listen(const std::string& path,
                                                                     Handler handler) {
  auto listener = Listener::Open(path, SOCK_STREAM, 0600);
  PMU_RETURN_IF_ERROR(listener.status());
  return std::make_unique<ControlServer>(*std::move(listener), std::move(handler));
}

ControlServer::ControlServer(std::unique_ptr<Listener> listener, Handler handler)
    : listener_(std::move(listener)),
      handler_(std::move(handler)),
      ending_(::eventfd(0, EFD_CLOEXEC)) {
  thread_ = std::thread([this] {
    std::array<pollfd, 2> waits = {{{ending_.get(), POLLIN, 0}, {listener_->fd(), POLLIN, 0}}};
    while (::poll(waits.data(), waits.size(), -1) < 0 || waits[0].revents == 0) {
      if (const pmu::UniqueFd client = listener_->Accept()) {
        Serve(client.get());
      } else {
        AwaitSocket(ending_.get(), POLLIN, In(std::chrono::milliseconds(50)));  // For a descriptor.
      }
    }
  });
}

ControlServer::~ControlServer() {
  ::eventfd_write(ending_.get(), 1);
  thread_.join();
}

void ControlServer::Serve(int client) const {
  constexpr std::size_t kLongestRequest = 1 << 16;
  const absl::StatusOr<std::string> request =
      ReceiveLine(client, kLongestRequest, In(std::chrono::seconds(1)));
  const uid_t user = PeerOf(client).uid;
  std::string reply;
  // The file's mode says the same, unless someone has changed it or the client overrides modes.
  if (user != 0 && user != ::geteuid()) {
    reply = JsonText({{"error", "permission denied; run as the daemon's user or as root"}});
  } else {
    reply = request.ok() ? handler_(*request)
                         : JsonText({{"error", std::string(request.status().message())}});
  }
  SendAll(client, reply, In(std::chrono::seconds(5)));
}

}  // namespace exporter
