#include "exporter/serve/probe_server.h"

#include <sys/eventfd.h>

#include "absl/strings/str_cat.h"
#include "exporter/base/log.h"
#include "exporter/base/short_waits.h"
#include "pmu/base/text.h"
#include "pmu/base/thread.h"
#include "pmu/base/watchdog.h"

namespace exporter {
namespace {

// Any user may connect, so each gets only a share.
constexpr std::size_t kMostProbeClients = 1024;
constexpr std::size_t kMostClientsOfAUser = 256;
constexpr std::size_t kMostRegionsAndThreadsOfAUser = 32'768;

// A probe that is turned away tries again each second, so it has given up or ended after this long.
constexpr std::chrono::milliseconds kRefusalLasts(2500);
constexpr std::size_t kMostRefusals = 4096;

Reason ListenProblem(const std::string& path, const absl::Status& error) {
  if (error.ok()) return {};
  return {absl::IsPermissionDenied(error) ? Cause::kPrivilege : Cause::kProbeSocket,
          "cannot listen for probes at ",
          pmu::Quoted(path),
          ": ",
          error.message(),
          ". Choose another path with probe_socket, and set PMU_PROBE_SOCKET to the same "
          "path for each program"};
}

}  // namespace

absl::StatusOr<std::unique_ptr<ProbeServer>> ProbeServer::Listen(const std::string& path,
                                                                 const pmu::Roots& roots,
                                                                 Collector& collector, Pace pace) {
  auto listener = Listener::Open(path, SOCK_SEQPACKET, 0666);
  PMU_RETURN_IF_ERROR(ListenProblem(path, listener.status()));
  return std::make_unique<ProbeServer>(*std::move(listener), roots, collector, pace);
}

ProbeServer::ProbeServer(std::unique_ptr<Listener> listener, pmu::Roots roots, Collector& collector,
                         Pace pace)
    : listener_(std::move(listener)),
      roots_(std::move(roots)),
      collector_(collector),
      pace_(pace),
      ending_(::eventfd(0, EFD_CLOEXEC)) {
  thread_ = pmu::StartThread("pmu-probes", [this] { Run(); });
}

ProbeServer::~ProbeServer() {
  EndThread();
  for (const auto& client : clients_) {
    ::shutdown(client->socket(), SHUT_RDWR);
    collector_.descriptors().Return();
  }
  collector_.probes().Set({});
  listener_->RemoveFile();
  const ShortWaits short_waits;  // Connections that were never accepted may hold descriptors too.
  listener_.reset();
}

void ProbeServer::EndThread() {
  ::eventfd_write(ending_.get(), 1);
  if (thread_.joinable()) thread_.join();
}

Reason ProbeServer::RestoreSocket() {
  return ListenProblem(listener_->path(), listener_->Restore());
}

void ProbeServer::Drain() {
  EndThread();
  // A child that has outlived the command may go on sending for ever.
  const Deadline deadline = In(std::chrono::seconds(1));
  while (std::chrono::steady_clock::now() < deadline) {
    const std::vector<pollfd> waits = AwaitWork(0);
    if (std::none_of(waits.begin() + 1, waits.end(), std::mem_fn(&pollfd::revents))) break;
    Serve(waits);
  }
  collector_.Discover(Collector::Targets::kProbed);
}

// Waits for the end, the listener and each client, which are in that order in the result.
std::vector<pollfd> ProbeServer::AwaitWork(int milliseconds) const {
  std::vector<pollfd> waits = {{ending_.get(), POLLIN, 0}, {listener_->fd(), POLLIN, 0}};
  for (const auto& client : clients_) waits.push_back({client->socket(), POLLIN, 0});
  ::poll(waits.data(), waits.size(), milliseconds);
  return waits;
}

void ProbeServer::Run() {
  while (true) {
    const std::vector<pollfd> waits = AwaitWork(refusals_.empty() ? -1 : 500);
    if (waits[0].revents != 0) return;
    const auto start = std::chrono::steady_clock::now();
    const pmu::Nanos cpu_time = pmu::TimeOn(CLOCK_THREAD_CPUTIME_ID);
    Serve(waits);
    if (pace_ == Pace::kFull) continue;
    // The pause goes by CPU time, so waiting for a reload does not lengthen it.
    const auto pause = 9 * (pmu::TimeOn(CLOCK_THREAD_CPUTIME_ID) - cpu_time);
    if (AwaitSocket(ending_.get(), POLLIN, std::min(start + pause, In(std::chrono::seconds(10)))))
      return;
  }
}

void ProbeServer::Serve(std::span<const pollfd> waits) {
  ServeInTurn(waits.subspan(2));
  if (waits[1].revents != 0) Accept();
  const Deadline now = std::chrono::steady_clock::now();
  threads_changed_ |= std::erase_if(refusals_, [&](const auto& refusal) {
                        return refusal.second.expires < now;
                      }) > 0;
  Publish();
  if (std::exchange(threads_changed_, false)) collector_.Discover(Collector::Targets::kProbed);
  if (!std::exchange(departed_, {}).empty()) Publish();
}

void ProbeServer::Publish() {
  ProbeRegistry::Clients published{clients_, departed_};
  for (const auto& [pid, refusal] : refusals_) published.refusals[pid] = refusal.problem;
  collector_.probes().Set(std::move(published));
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
    threads_changed_ |= client->MakeReport().announced > 0 || client->origin();
    departed_.push_back(std::exchange(client, nullptr));
  }
  std::erase(clients_, nullptr);
}

void ProbeServer::Accept() {
  for (int i = 0; i < 64; ++i) {
    pmu::UniqueFd socket = listener_->Accept();
    if (!socket) return;
    auto client = std::make_shared<ProbeClient>(std::move(socket));
    const std::size_t of_user = std::ranges::count_if(
        clients_, [&](const auto& other) { return other->peer().uid == client->peer().uid; });
    if (client->peer().pid == 0) {
      Refuse(client->peer(), Cause::kPidNamespace,
             "it is outside the exporter's PID namespace; run the exporter in the host's PID "
             "namespace (hostPID)");
    } else if (clients_.size() == kMostProbeClients || of_user == kMostClientsOfAUser) {
      Refuse(client->peer(), Cause::kProbeLimit,
             absl::StrCat("the limit is ", kMostClientsOfAUser, " processes for a user, and ",
                          kMostProbeClients,
                          " in all. This process is accepted when another one ends"));
    } else if (!collector_.descriptors().Borrow()) {
      Refuse(client->peer(), Cause::kDescriptors,
             "the exporter has too few file descriptors. Raise its limit (LimitNOFILE, ulimit -n)");
    } else {
      clients_.push_back(std::move(client));
    }
  }
}

// False if the client is to be dropped.
bool ProbeServer::Receive(ProbeClient& client) {
  const pmu::WatchedWork work("looking up a probe's thread");
  const ShortWaits short_waits;
  const Deadline turn_ends = In(std::chrono::milliseconds(5));
  while (std::chrono::steady_clock::now() < turn_ends) {
    ProbeMessage message{};
    ucred sender{};
    const ssize_t size =
        ReceiveWithExtra(client.socket(), {&message, sizeof message}, SCM_CREDENTIALS, sender);
    if (size < 0 && errno == EAGAIN) break;
    if (size <= 0) return false;
    if (sender.pid != client.peer().pid)
      return Refuse(sender, Cause::kProbeRefused, "it uses another process's connection");
    if (message.version != kProbeVersion) {
      const bool is_older = message.version < kProbeVersion;
      return Refuse(sender, is_older ? Cause::kOldProbe : Cause::kProbeRefused,
                    absl::StrCat("it speaks protocol version ", message.version,
                                 ", and this exporter speaks version ", int{kProbeVersion},
                                 is_older ? ". Link the program again with the current probe "
                                            "library, or restart it if it uses libpmuprobe.so"
                                          : ". Upgrade the exporter"));
    }
    if (size != sizeof message)
      return Refuse(sender, Cause::kProbeRefused, "it sent a short message");
    if (const absl::Status status = client.HandleMessage(message, roots_); !status.ok())
      return Refuse(sender, Cause::kProbeRefused, status.message());
    threads_changed_ |= message.kind != kProbeRegion && message.kind != kProbeHello;
  }
  std::size_t of_user = 0;
  for (const auto& other : clients_)
    of_user += other != nullptr && other->peer().uid == client.peer().uid
                   ? other->region_and_thread_count()
                   : 0;
  if (of_user > kMostRegionsAndThreadsOfAUser) {
    return Refuse(client.peer(), Cause::kProbeLimit,
                  absl::StrCat("its user has more than ", kMostRegionsAndThreadsOfAUser,
                               " regions and threads"));
  }
  threads_changed_ |= refusals_.erase(client.peer().pid) > 0;
  return true;
}

bool ProbeServer::Refuse(const ucred& peer, Cause cause, absl::string_view reason) {
  if (refusals_.size() < kMostRefusals || refusals_.contains(peer.pid)) {
    const Refusal refusal{
        Reason(cause, "the exporter refused the probe of the process ", peer.pid, ": ", reason),
        In(kRefusalLasts)};
    threads_changed_ |= refusals_.insert_or_assign(peer.pid, refusal).second;
  }
  const bool is_due = std::chrono::steady_clock::now() >= next_complaint_;
  if (is_due) next_complaint_ = In(std::chrono::seconds(10));
  Log(is_due ? Level::kWarn : Level::kDebug, "probe refused",
      {{"pid", absl::StrCat(peer.pid)}, {"reason", reason}});
  return false;
}

}  // namespace exporter
