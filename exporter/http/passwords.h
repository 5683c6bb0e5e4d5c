#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "absl/synchronization/mutex.h"
#include "exporter/http/http.h"

namespace exporter {

// Whether the password has that bcrypt hash. It takes tens of milliseconds of a CPU.
bool MatchesBcrypt(const std::string& password, const std::string& hash);

// Checks HTTP's basic authentication. Any thread may call it.
//
// Requests take turns, address by address, and a wrong password holds its turn for a run of bcrypt.
// A right one that is known already needs no bcrypt, but it waits for its turn all the same:
// otherwise a quick answer would tell a guesser that the guess is right, at no cost. Only an
// address or a connection whose last password was right skips the queue, so guessers cannot delay a
// scraper.
class Passwords {
 public:
  using Matcher = std::function<bool(const std::string& password, const std::string& hash)>;

  explicit Passwords(Matcher matches = MatchesBcrypt) : matches_(std::move(matches)) {}

  // There must be a user.
  void SetHashes(const std::map<std::string, std::string>& by_user);

  // The response for a request that may not pass.
  std::optional<HttpResponse> Refusal(const HttpRequest& request);

 private:
  struct Account {
    bool IsKnownToHave(const std::string& guess) const;
    void Trust(const HttpRequest& request);

    std::string hash;
    std::optional<std::string> password;  // Once it has been seen.
    // Those whose last password for this user was right.
    std::set<std::string> addresses;
    std::set<std::weak_ptr<const void>, std::owner_less<>> connections;
  };
  struct Guess {
    std::string user;
    std::string password;
    bool operator<(const Guess& other) const {
      return std::tie(user, password) < std::tie(other.user, other.password);
    }
  };
  struct Waiter {
    std::string client;
    absl::CondVar wake_up;
  };

  bool IsRight(const Guess& guess, const HttpRequest& request);
  bool MaySkipQueue(const Guess& guess, const HttpRequest& request)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool AwaitTurn(const HttpRequest& request) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool Check(const Guess& guess) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void PassTurn() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Matcher matches_;
  absl::Mutex mutex_;
  std::map<std::string, Account> accounts_ ABSL_GUARDED_BY(mutex_);  // By user.
  // A scraper with an outdated password then costs one run of bcrypt, and not one for each scrape.
  std::set<Guess> wrong_ ABSL_GUARDED_BY(mutex_);
  std::list<Waiter> queue_ ABSL_GUARDED_BY(mutex_);  // The first has the turn.
};

}  // namespace exporter
