#include "exporter/serve/probe_server.h"

#include <sys/eventfd.h>

#include "absl/strings/str_cat.h"
#include "exporter/base/log.h"
#include "pmu/base/text.h"
#include "pmu/base/thread.h"
#include "pmu/base/watchdog.h"

namespace exporter {
namespace {

// Any user may connect, so each gets only a share.
constexpr std::size_t kMostProbeClients = 1024;
constexpr std::size_t kMostClientsOfAUser = 256;
constexpr std::size_t kMostRegionsAndThreadsOfAUser = 32'768;

pmu::Nanos ThreadCpuTime() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + pmu::Nanos(time.tv_nsec);
}

}  // namespace

absl::StatusOr<std::unique_ptr<ProbeServer>> ProbeServer::Listen(const std::string& path,
                                                                 const pmu::Roots& roots,
                                                                 Collector& collector) {
  auto listener = Listener::Open(path, SOCK_SEQPACKET, 0666);
  if (!listener.ok()) {
    return pmu::Problem(absl::IsPermissionDenied(listener.status()) ? pmu::BundleStatus::kPermission
                                                                    : pmu::BundleStatus::kNoMatch,
                        absl::StrCat("cannot listen for probes at ", pmu::Quoted(path), ": ",
                                     listener.status().message(),
                                     ". Set probe_socket, and PMU_PROBE_SOCKET to match"));
  }
  // With SO_PASSCRED, each message comes with its sender's credentials.
  const int on = 1;
  ::setsockopt((*listener)->fd(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  return std::make_unique<ProbeServer>(*std::move(listener), roots, collector);
}

ProbeServer::ProbeServer(std::unique_ptr<Listener> listener, pmu::Roots roots, Collector& collector)
    : listener_(std::move(listener)),
      roots_(std::move(roots)),
      collector_(collector),
      ending_(::eventfd(0, EFD_CLOEXEC)) {
  collector_.probes().Set({});
  thread_ = pmu::StartThread("pmu-probes", [this] { Run(); });
}

ProbeServer::~ProbeServer() {
  ::eventfd_write(ending_.get(), 1);
  thread_.join();
  for (const auto& client : clients_) {
    ::shutdown(client->socket(), SHUT_RDWR);
    collector_.descriptors().Return();
  }
  collector_.probes().Set({});
}

void ProbeServer::Run() {
  while (true) {
    std::vector<pollfd> waits = {{ending_.get(), POLLIN, 0}, {listener_->fd(), POLLIN, 0}};
    for (const auto& client : clients_) waits.push_back({client->socket(), POLLIN, 0});
    ::poll(waits.data(), waits.size(), -1);
    if (waits[0].revents != 0) return;
    const auto start = std::chrono::steady_clock::now();
    const pmu::Nanos cpu_time = ThreadCpuTime();
    ServeInTurn(std::span(waits).subspan(2));
    if (waits[1].revents != 0) Accept();
    collector_.probes().Set({clients_});
    if (std::exchange(threads_changed_, false)) collector_.Discover(Scope::kRegion);
    // It pauses so that this thread uses at most a tenth of a CPU. The pause goes by CPU time, so
    // waiting for change_mutex does not lengthen it.
    const auto pause = 9 * (ThreadCpuTime() - cpu_time);
    if (AwaitSocket(ending_.get(), POLLIN, std::min(start + pause, In(std::chrono::seconds(10)))))
      return;
  }
}

// Serves clients for 10 ms at most. The next call goes on with the next client.
void ProbeServer::ServeInTurn(std::span<const pollfd> waits) {
  const Deadline round_ends = In(std::chrono::milliseconds(10));
  for (std::size_t i = 0; i < clients_.size() && std::chrono::steady_clock::now() < round_ends;
       ++i) {
    next_client_ = (next_client_ + 1) % clients_.size();
    std::shared_ptr<ProbeClient>& client = clients_[next_client_];
    if (waits[next_client_].revents == 0 || Receive(*client)) continue;
    ::shutdown(client->socket(), SHUT_RDWR);
    collector_.descriptors().Return();
    threads_changed_ |= !client->threads().empty();
    client = nullptr;
  }
  std::erase(clients_, nullptr);
}

void ProbeServer::Accept() {
  for (int i = 0; i < 64; ++i) {
    pmu::UniqueFd socket = listener_->Accept();
    if (!socket) return;
    auto client = std::make_shared<ProbeClient>(std::move(socket));
    const std::size_t of_user =
        std::count_if(clients_.begin(), clients_.end(),
                      [&](const auto& other) { return other->peer().uid == client->peer().uid; });
    if (client->peer().pid == 0) {
      Refuse(client->peer(), "it is outside the exporter's PID namespace; use hostPID");
    } else if (clients_.size() == kMostProbeClients || of_user == kMostClientsOfAUser ||
               !collector_.descriptors().Borrow()) {
      Refuse(client->peer(), "there are too many probes, or too few descriptors");
    } else {
      clients_.push_back(std::move(client));
    }
  }
}

// False if the client is to be dropped.
bool ProbeServer::Receive(ProbeClient& client) {
  const pmu::WatchedWork work("looking up a probe's thread");
  const Deadline turn_ends = In(std::chrono::milliseconds(5));
  while (std::chrono::steady_clock::now() < turn_ends) {
    ProbeMessage message{};
    ucred sender{};
    const ssize_t size =
        ReceiveWithExtra(client.socket(), {&message, sizeof message}, SCM_CREDENTIALS, sender);
    if (size < 0 && errno == EAGAIN) break;
    if (size <= 0) return false;
    if (sender.pid != client.peer().pid)
      return Refuse(sender, "it uses another process's connection");
    if (size != sizeof message && message.version == kProbeVersion)
      return Refuse(sender, "it sent a short message");
    if (const absl::Status status = client.HandleMessage(message, roots_); !status.ok())
      return Refuse(sender, status.message());
    threads_changed_ |= message.kind != kProbeRegion;
  }
  std::size_t of_user = 0;
  for (const auto& other : clients_)
    of_user += other != nullptr && other->peer().uid == client.peer().uid
                   ? other->region_and_thread_count()
                   : 0;
  return of_user <= kMostRegionsAndThreadsOfAUser ||
         Refuse(client.peer(), "its user has too many regions and threads");
}

bool ProbeServer::Refuse(const ucred& peer, absl::string_view reason) {
  const bool is_due = std::chrono::steady_clock::now() >= next_complaint_;
  if (is_due) next_complaint_ = In(std::chrono::seconds(10));
  Log(is_due ? Level::kWarn : Level::kDebug, "probe refused",
      {{"pid", absl::StrCat(peer.pid)}, {"reason", reason}});
  return false;
}

}  // namespace exporter
