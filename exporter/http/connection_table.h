#pragma once

#include <atomic>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "absl/synchronization/mutex.h"
#include "exporter/base/unix_socket.h"

namespace exporter {

// The open HTTP connections, with what each is waiting for. It decides which to give up. To cut one
// is to shut its socket down, upon which its thread ends and removes it. Any thread may call it.
class ConnectionTable {
 public:
  struct Limits {
    std::chrono::milliseconds first_request{5000};  // With the TLS handshake.
    std::chrono::milliseconds outsider{2000};       // For a request, and again for its answer.
    std::chrono::milliseconds next_request = std::chrono::minutes(5);
    std::chrono::milliseconds next_piece{15'000};  // For a reader to take kBodyPiece more.
    std::size_t outsiders = 128;
    // While the bodies being sent exceed `body_bytes`, a reader has only `hurried_piece` for a
    // piece.
    std::size_t body_bytes = 128 << 20;
    std::chrono::milliseconds hurried_piece{250};
  };

  struct Connection {
    Connection(pmu::UniqueFd accepted, std::string address, bool is_not_allowed)
        : socket(std::move(accepted)), client(std::move(address)), is_outsider(is_not_allowed) {}

    const pmu::UniqueFd socket;
    const std::string client;
    const bool is_outsider;
    std::atomic<bool> is_cut = false;

    // Only ConnectionTable uses the fields below, under its mutex.
    Deadline since;                    // When it last made progress.
    std::optional<Deadline> deadline;  // None while its request is being answered.
    const std::string* body = nullptr;
    std::size_t pieces_sent = 0;
  };
  using Handle = std::list<Connection>::iterator;

  ConnectionTable() : ConnectionTable(Limits()) {}
  explicit ConnectionTable(const Limits& limits) : limits_(limits) {}

  // Cuts others as needed to keep the number within `most`. None if those that were cut do not end,
  // or if an outsider would take the place of a client that is allowed.
  std::optional<Handle> Add(pmu::UniqueFd socket, std::string client, bool is_outsider,
                            std::size_t most);
  void Remove(Handle connection);

  // Cuts connections until only `most` go on, and waits a moment for them to end.
  void ShrinkTo(std::size_t most);

  // The steps of a request. `body` must live until EndRequest.
  void BeginRequest(Handle connection);
  void BeginSending(Handle connection, const std::string& body);
  void NotePiece(Handle connection);
  void EndRequest(Handle connection);

  // Cuts the connections that are past their deadlines. Returns when to call it again, or none if
  // there is no connection.
  std::optional<Deadline> CutOverdue();

  std::size_t size() const;

 private:
  void Allow(Connection& connection, std::chrono::milliseconds time) const;
  void Discount(Connection& connection) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Cut(Connection& connection) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CutLeastDeserving() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CutSlowReaders() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool AwaitEnds(std::size_t most_ending) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Limits limits_;
  mutable absl::Mutex mutex_;
  std::list<Connection> open_ ABSL_GUARDED_BY(mutex_);
  std::size_t ending_ ABSL_GUARDED_BY(mutex_) = 0;  // Those that are cut.
  // These two count the connections that are not cut.
  std::size_t outsiders_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::string, std::size_t> by_client_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace exporter
