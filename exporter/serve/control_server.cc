#include "exporter/serve/control_server.h"

#include <poll.h>

#include "exporter/base/json.h"
#include "pmu/base/status.h"
#include "pmu/base/thread.h"

namespace exporter {
namespace {

void ServeClient(int client, const ControlHandler& handler) {
  constexpr std::size_t kLongestRequest = 1 << 16;
  absl::StatusOr<std::string> request =
      ReceiveLine(client, kLongestRequest, In(std::chrono::seconds(1)));
  // The socket file's mode already keeps other users out, unless someone has changed the mode or
  // the client has CAP_DAC_OVERRIDE.
  if (const uid_t user = PeerOf(client).uid; user != 0 && user != ::geteuid())
    request = absl::PermissionDeniedError("permission denied; run as the daemon's user or as root");
  const std::string reply = request.ok()
                                ? handler(*request)
                                : JsonText({{"error", std::string(request.status().message())}});
  SendAll(client, reply, In(std::chrono::seconds(5)));
}

}  // namespace

absl::StatusOr<std::shared_ptr<Listener>> ServeControlSocket(const std::string& path,
                                                             ControlHandler handler) {
  PMU_ASSIGN_OR_RETURN(std::shared_ptr<Listener> listener, Listener::Open(path, SOCK_STREAM, 0600));
  pmu::StartThread("pmu-control", [listener, handler = std::move(handler)] {
    while (true) {
      if (!AwaitSocket(listener->fd(), POLLIN, In(std::chrono::hours(24)))) continue;
      if (const pmu::UniqueFd client = listener->Accept()) {
        ServeClient(client.get(), handler);
      } else {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));  // Descriptors have run out.
      }
    }
  }).detach();
  return listener;
}

}  // namespace exporter
