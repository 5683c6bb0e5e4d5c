#include "exporter/serve/control_socket.h"

#include <poll.h>

#include "exporter/base/json.h"
#include "exporter/base/log.h"
#include "pmu/base/thread.h"

namespace exporter {
namespace {

class ControlServer {
 public:
  ControlServer(std::shared_ptr<Listener> listener, Collector& collector, ControlHandler handler)
      : listener_(std::move(listener)), collector_(collector), handler_(std::move(handler)) {}

  [[noreturn]] void Run() {
    while (true) {
      std::vector<pollfd> waits = {{listener_->fd(), POLLIN, 0}};
      for (const Client& client : borrowers_) waits.push_back({client.socket.get(), POLLIN, 0});
      ::poll(waits.data(), waits.size(), borrowers_.empty() ? -1 : 1000);
      const Deadline now = In({});
      std::size_t next = 1;
      for (Client& client : std::exchange(borrowers_, {})) {
        const bool goes_on = waits[next++].revents != 0 ? Serve(client) : now < client.expires;
        if (goes_on) {
          borrowers_.push_back(std::move(client));
        } else {
          collector_.EndLoan(client.number);
          Log(Level::kInfo, "borrowed bundles have stopped");
        }
      }
      if (waits[0].revents != 0) Accept();
    }
  }

 private:
  struct Client {
    pmu::UniqueFd socket;
    Loans::Borrower number = 0;
    Deadline expires;
  };

  void Accept() {
    Client client{listener_->Accept(), ++clients_};
    if (!client.socket) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));  // Descriptors have run out.
      return;
    }
    Serve(client);
    if (!collector_.HasLoan(client.number)) return;
    Log(Level::kInfo, "a command counts borrowed bundles");
    borrowers_.push_back(std::move(client));
  }

  // Returns whether the client asked, and took its reply.
  bool Serve(Client& client) {
    constexpr std::size_t kLongestRequest = 1 << 16;
    const int socket = client.socket.get();
    absl::StatusOr<std::string> request =
        ReceiveLine(socket, kLongestRequest, In(std::chrono::seconds(1)));
    // The socket file's mode already keeps other users out, unless someone has changed the mode or
    // the client has CAP_DAC_OVERRIDE.
    if (const uid_t user = PeerOf(socket).uid; user != 0 && user != ::geteuid())
      request =
          absl::PermissionDeniedError("permission denied; run as the daemon's user or as root");
    const std::string reply = request.ok()
                                  ? handler_(*request, client.number)
                                  : JsonText({{"error", std::string(request.status().message())}});
    const bool is_sent = SendAll(socket, reply, In(std::chrono::seconds(5)));
    client.expires = In(kLongestSilence);
    return request.ok() && is_sent;
  }

  const std::shared_ptr<Listener> listener_;
  Collector& collector_;
  const ControlHandler handler_;
  Loans::Borrower clients_ = 0;
  std::vector<Client> borrowers_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Listener>> ServeControlSocket(const std::string& path,
                                                             Collector& collector,
                                                             ControlHandler handler) {
  PMU_ASSIGN_OR_RETURN(std::shared_ptr<Listener> listener, Listener::Open(path, SOCK_STREAM, 0600));
  pmu::StartThread("pmu-control", [listener, &collector, handler = std::move(handler)] {
    ControlServer(listener, collector, handler).Run();
  }).detach();
  return listener;
}

}  // namespace exporter
