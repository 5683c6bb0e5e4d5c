#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>

#include "absl/synchronization/mutex.h"
#include "exporter/http/http.h"

namespace exporter {

// Whether the password has that bcrypt hash. It takes tens of milliseconds of a CPU.
bool MatchesBcrypt(const std::string& password, const std::string& hash);

// Checks HTTP's basic authentication. Any thread may call it.
//
// Only one password fits a hash. So once a user's password has been seen, both right and wrong ones
// are told by comparing, and cost nothing. Until then bcrypt runs for one request at a time, and
// the clients' addresses take turns.
class Passwords {
 public:
  using Matcher = std::function<bool(const std::string& password, const std::string& hash)>;

  explicit Passwords(Matcher matches = MatchesBcrypt) : matches_(std::move(matches)) {}

  void SetHashes(const std::map<std::string, std::string>& by_user);

  // The response for a request that may not pass.
  std::optional<HttpResponse> Refusal(const HttpRequest& request);

 private:
  struct Guesses {
    std::optional<std::string> right;
    std::set<std::string> wrong;
  };
  struct Waiter {
    std::string client;
    absl::CondVar wake_up;
  };

  bool IsRight(const std::string& user, const std::string& password, const HttpRequest& request);
  std::optional<bool> Recall(const std::string& user, const std::string& password) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool RunBcrypt(const std::string& user, const std::string& password)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void PassTurn() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Matcher matches_;
  absl::Mutex mutex_;
  std::map<std::string, std::string> hashes_ ABSL_GUARDED_BY(mutex_);  // By user.
  std::map<std::string, Guesses> guesses_ ABSL_GUARDED_BY(mutex_);     // By hash.
  std::list<Waiter> queue_ ABSL_GUARDED_BY(mutex_);                    // The first has the turn.
  std::minstd_rand coin_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace exporter
