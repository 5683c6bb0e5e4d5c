#include "exporter/http/connection_table.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "exporter/http/http.h"

namespace exporter {

using Clock = std::chrono::steady_clock;

std::optional<ConnectionTable::Handle> ConnectionTable::Add(pmu::UniqueFd socket,
                                                            std::string client, bool is_outsider,
                                                            std::size_t most) {
  const absl::MutexLock lock(&mutex_);
  if (is_outsider && outsiders_ == 0 && open_.size() - ending_ >= most) return std::nullopt;
  if (is_outsider && outsiders_ >= limits_.outsiders) CutLeastDeserving();
  while (open_.size() - ending_ >= std::max<std::size_t>(most, 1)) CutLeastDeserving();
  constexpr std::size_t kMostEnding = 16;
  if (open_.size() >= most + kMostEnding && !AwaitEnds(kMostEnding - 1)) return std::nullopt;
  ++by_client_[client];
  outsiders_ += is_outsider ? 1 : 0;
  const auto added = open_.emplace(open_.end(), std::move(socket), std::move(client), is_outsider);
  Allow(*added, limits_.first_request);
  return added;
}

void ConnectionTable::Remove(Handle connection) {
  std::list<Connection> removed;  // Its socket closes once the lock is released.
  const absl::MutexLock lock(&mutex_);
  Discount(*connection);
  --ending_;
  removed.splice(removed.end(), open_, connection);
}

void ConnectionTable::ShrinkTo(std::size_t most) {
  const absl::MutexLock lock(&mutex_);
  while (open_.size() - ending_ > most) CutLeastDeserving();
  AwaitEnds(0);
}

bool ConnectionTable::AwaitEnds(std::size_t most_ending) {
  const auto have_ended = [&]()
                              ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return ending_ <= most_ending; };
  return mutex_.AwaitWithTimeout(absl::Condition(&have_ended), absl::Milliseconds(250));
}

void ConnectionTable::Allow(Connection& connection, std::chrono::milliseconds time) const {
  connection.since = Clock::now();
  connection.deadline = connection.since + (connection.is_outsider ? limits_.outsider : time);
}

void ConnectionTable::BeginRequest(Handle connection) {
  const absl::MutexLock lock(&mutex_);
  connection->since = Clock::now();
  connection->deadline.reset();
}

void ConnectionTable::BeginSending(Handle connection, const std::string& body) {
  const absl::MutexLock lock(&mutex_);
  Allow(*connection, limits_.next_piece);
  connection->body = &body;
  connection->pieces_sent = 0;
  if (body.size() > kBodyPiece) CutSlowReaders();
}

void ConnectionTable::NotePiece(Handle connection) {
  const absl::MutexLock lock(&mutex_);
  Allow(*connection, limits_.next_piece);
  ++connection->pieces_sent;
}

void ConnectionTable::EndRequest(Handle connection) {
  const absl::MutexLock lock(&mutex_);
  Allow(*connection, limits_.next_request);
  connection->body = nullptr;
}

std::optional<Deadline> ConnectionTable::CutOverdue() {
  const absl::MutexLock lock(&mutex_);
  if (open_.empty()) return std::nullopt;
  const Deadline now = Clock::now();
  // A connection's thread may set a new deadline while the caller sleeps, so the caller wakes
  // within the shortest such limit. An outsider's limit is shorter still, and may be overrun by
  // that much.
  Deadline next = now + std::min(limits_.next_piece, limits_.next_request);
  for (Connection& connection : open_) {
    if (connection.is_cut || !connection.deadline) continue;
    if (*connection.deadline <= now) {
      Cut(connection);
    } else {
      next = std::min(next, *connection.deadline);
    }
  }
  return next;
}

std::size_t ConnectionTable::size() const {
  const absl::MutexLock lock(&mutex_);
  return open_.size();
}

void ConnectionTable::Discount(Connection& connection) {
  if (connection.is_cut.exchange(true)) return;
  ++ending_;
  outsiders_ -= connection.is_outsider ? 1 : 0;
  if (--by_client_[connection.client] == 0) by_client_.erase(connection.client);
}

void ConnectionTable::Cut(Connection& connection) {
  Discount(connection);
  // Otherwise the kernel would keep what the client has not taken.
  const linger drop_unsent{.l_onoff = 1, .l_linger = 0};
  if (connection.body != nullptr)
    ::setsockopt(connection.socket.get(), SOL_SOCKET, SO_LINGER, &drop_unsent, sizeof drop_unsent);
  ::shutdown(connection.socket.get(), SHUT_RDWR);
}

// Cuts an outsider if there is one, and otherwise a connection of the address that has most. Among
// those, it prefers a client that we are waiting for to one whose response is being made, and then
// the one that has made no progress for longest.
void ConnectionTable::CutLeastDeserving() {
  const Deadline now = Clock::now();
  Connection* worst = nullptr;
  std::tuple<bool, std::size_t, bool, Clock::duration> worst_rank;
  for (Connection& connection : open_) {
    if (connection.is_cut) continue;
    const std::tuple rank(connection.is_outsider, by_client_[connection.client],
                          connection.deadline.has_value(), now - connection.since);
    if (worst != nullptr && rank <= worst_rank) continue;
    worst = &connection;
    worst_rank = rank;
  }
  if (worst != nullptr) Cut(*worst);
}

// Each client that does not read can hold a body of its own. Those that have taken least go first,
// so that a slow but steady reader stays.
void ConnectionTable::CutSlowReaders() {
  const Deadline hurried = Clock::now() - limits_.hurried_piece;
  std::map<const std::string*, std::size_t> readers;
  std::size_t bytes = 0;
  std::vector<Connection*> slow;
  for (Connection& connection : open_) {
    if (connection.is_cut || connection.body == nullptr) continue;
    if (++readers[connection.body] == 1) bytes += connection.body->size();
    if (connection.since < hurried) slow.push_back(&connection);
  }
  std::ranges::stable_sort(slow, {}, &Connection::pieces_sent);
  for (Connection* connection : slow) {
    if (bytes <= limits_.body_bytes) return;
    if (--readers[connection->body] == 0) bytes -= connection->body->size();
    Cut(*connection);
  }
}

}  // namespace exporter
