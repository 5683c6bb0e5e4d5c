// One thread accepts, and each connection gets a thread of its own, which also makes its responses.
// So a client that stalls holds up nobody, and a scrape wakes one thread.

#include "exporter/http/http_server.h"

#include <malloc.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <array>

#include "exporter/base/log.h"
#include "exporter/http/civetweb_connection.h"
#include "exporter/http/connection_table.h"
#include "exporter/http/connection_threads.h"
#include "exporter/http/exchange.h"
#include "exporter/http/tls_context.h"
#include "pmu/base/thread.h"

namespace exporter {
namespace {

// With more connections than this, a new one is closed after its response. That bounds the memory,
// since glibc keeps up to 240 KB of freed blocks for each thread that has made a response.
constexpr std::size_t kCrowd = 64;

// One connection, from its own thread.
class ServedClient {
 public:
  ServedClient(const HttpService& service, ConnectionTable& table, ConnectionTable::Handle handle)
      : service_(service), table_(table), connection_(handle) {}

  void Run() {
    if (service_.tls) {
      ServeTls();
    } else {
      Serve();
    }
    if (has_unread_bytes_) AwaitClientsEnd();
    table_.Remove(connection_);
  }

 private:
  void Serve() {
    const auto answer = [](void* self, mg_connection* connection, int refusal) {
      Exchange exchange(connection, refusal);
      return static_cast<ServedClient*>(self)->Respond(exchange);
    };
    civetweb_serve(socket(), session_, answer, this);
  }

  void ServeTls() {
    constexpr char kHandshakeRecord = 0x16;
    char first = 0;
    if (!Await(POLLIN) || ::recv(socket(), &first, 1, MSG_PEEK) != 1) return;
    has_unread_bytes_ = true;
    if (first != kHandshakeRecord) {
      SendAll(socket(), "HTTP/1.0 400 Bad Request\r\n\r\nThis port takes only HTTPS.\n", In({}));
      return;
    }
    const std::shared_ptr<const TlsContext> context = service_.tls(true);
    const absl::StatusOr<TlsContext::Session> session = context->Handshake(socket());
    if (!session.ok()) {
      return Log(Level::kDebug, "a TLS handshake failed",
                 {{"client", connection_->client}, {"reason", session.status().message()}});
    }
    has_unread_bytes_ = false;
    session_ = session->get();
    Serve();
  }

  // Closing a socket with unread data resets the connection, and the client would lose the
  // response.
  void AwaitClientsEnd() const {
    ::shutdown(socket(), SHUT_WR);
    std::array<char, 1024> unread{};
    while (!connection_->is_cut && Await(POLLIN) &&
           ::recv(socket(), unread.data(), unread.size(), 0) > 0) {
    }
  }

  // Returns whether the connection goes on.
  bool Respond(Exchange& exchange) {
    table_.BeginRequest(connection_);
    // The client then connects anew, and the handshake tells it what is wrong.
    if (session_ != nullptr && !service_.tls(false)->StillAdmits(session_)) return false;
    HttpRequest& request = exchange.request();
    request.client = connection_->client;
    request.is_first = std::exchange(is_first_request_, false);
    request.connection = lifetime_;
    request.is_cut = &connection_->is_cut;
    const std::optional<HttpResponse> refusal = exchange.Refusal();
    const HttpResponse response = refusal ? *refusal : service_.handler(request);
    table_.BeginSending(connection_, *response.body);
    // Sleeps in poll, which returns early if the connection is cut.
    if (response.delay.count() > 0) Await(0, static_cast<int>(response.delay.count()));
    const bool closes = connection_->is_outsider || (request.is_first && table_.size() > kCrowd);
    // Otherwise the head, and each record of TLS, would be a packet that wakes the client.
    SetSocketOption(socket(), IPPROTO_TCP, TCP_CORK, 1);
    const bool goes_on = exchange.Send(response, closes, [this] { table_.NotePiece(connection_); });
    SetSocketOption(socket(), IPPROTO_TCP, TCP_CORK, 0);
    table_.EndRequest(connection_);
    has_unread_bytes_ = exchange.has_unread_bytes();
    return goes_on;
  }

  bool Await(short events, int milliseconds = -1) const {
    pollfd wanted{socket(), events};
    return ::poll(&wanted, 1, milliseconds) > 0;
  }

  int socket() const { return connection_->socket.get(); }

  const HttpService& service_;
  ConnectionTable& table_;
  const ConnectionTable::Handle connection_;
  const std::shared_ptr<const char> lifetime_ = std::make_shared<const char>();
  SSL* session_ = nullptr;
  bool is_first_request_ = true;
  bool has_unread_bytes_ = false;
};

class Acceptor {
 public:
  Acceptor(HttpService service, std::vector<TcpListener> listeners)
      : service_(std::move(service)), listeners_(std::move(listeners)) {}

  [[noreturn]] void Run() {
    std::vector<pollfd> wanted;
    wanted.reserve(listeners_.size());
    for (const TcpListener& listener : listeners_) wanted.push_back({listener.fd(), POLLIN});
    while (true) {
      const std::optional<Deadline> next = table_.CutOverdue();
      const auto pause =
          std::chrono::ceil<std::chrono::milliseconds>(next.value_or(In({})) - In({}));
      ::poll(wanted.data(), wanted.size(),
             next ? std::max(0, static_cast<int>(pause.count())) : -1);
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        if (wanted[i].revents != 0) Accept(listeners_[i]);
      }
      if (table_.size() > kCrowd) had_crowd_ = true;
      if (table_.size() < kCrowd / 8 && std::exchange(had_crowd_, false)) ::malloc_trim(0);
    }
  }

  // Any thread may call it.
  void SpareThreads() { table_.ShrinkTo(threads_.Lower(table_.size())); }

 private:
  void Accept(const TcpListener& listener) {
    std::string address;
    pmu::UniqueFd socket = listener.Accept(address);
    if (!socket) {
      if (errno == EAGAIN || errno == ECONNABORTED) return;
      table_.ShrinkTo(table_.size() * 3 / 4);  // Descriptors or memory have run out.
      return std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    const bool is_outsider = !service_.allowed.Allows(address);
    pollfd waiting{listener.fd(), POLLIN};
    const bool more_wait = ::poll(&waiting, 1, 0) > 0;
    const std::size_t most =
        std::min(threads_.Most(table_.size(), more_wait), service_.descriptors());
    const auto handle = table_.Add(std::move(socket), std::move(address), is_outsider, most);
    if (!handle) return;
    const auto serve = [this, handle = *handle] { ServedClient(service_, table_, handle).Run(); };
    if (ConnectionThreads::Start(serve)) return;
    table_.Remove(*handle);
    if (std::exchange(has_lacked_thread_, true)) return;
    Log(Level::kError, "a client got no answer, because no thread could be started",
        {{"fix", "raise the limit on tasks (TasksMax, pids.max or ulimit -u)"}});
  }

  const HttpService service_;
  const std::vector<TcpListener> listeners_;
  ConnectionTable table_;
  ConnectionThreads threads_;
  bool has_lacked_thread_ = false;
  bool had_crowd_ = false;
};

}  // namespace

absl::StatusOr<std::vector<ListenAddress>> StartHttpServer(HttpService service) {
  std::vector<ListenAddress> bound = service.addresses;
  std::vector<TcpListener> listeners;
  for (ListenAddress& address : bound) {
    absl::StatusOr<TcpListener> listener = TcpListener::Open(address);
    if (!listener.ok()) return listener.status();
    address.port = listeners.emplace_back(*std::move(listener)).port();
  }
  const auto acceptor = std::make_shared<Acceptor>(std::move(service), std::move(listeners));
  pmu::SetThreadSparer([acceptor] { acceptor->SpareThreads(); });
  pmu::StartThread("pmu-accept", [acceptor] { acceptor->Run(); }).detach();
  return bound;
}

}  // namespace exporter
