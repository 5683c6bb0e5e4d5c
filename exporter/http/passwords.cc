#include "exporter/http/passwords.h"

#include <crypt.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace exporter {
namespace {

constexpr std::size_t kBcryptBytes = 72;  // It looks at no more of a password.

// Compares in constant time, so that timing does not reveal where the texts differ.
bool AreEqualSecrets(std::string a, std::string b) {
  a.resize(kBcryptBytes);
  b.resize(kBcryptBytes);
  volatile unsigned char difference = 0;
  for (std::size_t i = 0; i < kBcryptBytes; ++i) difference = difference | (a[i] ^ b[i]);
  return difference == 0;
}

}  // namespace

bool MatchesBcrypt(const std::string& password, const std::string& hash) {
  const auto scratch = std::make_unique<crypt_data>();
  const char* found = ::crypt_rn(password.c_str(), hash.c_str(), scratch.get(), sizeof *scratch);
  return found != nullptr && AreEqualSecrets(found, hash);
}

void Passwords::SetHashes(const std::map<std::string, std::string>& by_user) {
  const absl::MutexLock lock(&mutex_);
  hashes_ = by_user;
  std::map<std::string, Guesses> kept;
  for (const auto& [user, hash] : hashes_) kept.insert(guesses_.extract(hash));
  guesses_ = std::move(kept);
}

std::optional<HttpResponse> Passwords::Refusal(const HttpRequest& request) {
  const auto start = std::chrono::steady_clock::now();
  constexpr absl::string_view kScheme = "Basic ";
  const absl::string_view header = request.authorization;
  std::string pair;
  const bool has_tried =
      absl::StartsWithIgnoreCase(header, kScheme) &&
      absl::Base64Unescape(absl::StripAsciiWhitespace(header.substr(kScheme.size())), &pair);
  // bcrypt would take a zero byte for the password's end.
  if (has_tried && absl::StrContains(pair, ':') && !absl::StrContains(pair, '\0')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(pair, absl::MaxSplits(':', 1));
    if (IsRight(parts.first, parts.second.substr(0, kBcryptBytes), request)) return std::nullopt;
  }
  HttpResponse response = PlainText(401, "Unauthorized\n");
  response.headers += "WWW-Authenticate: Basic\r\n";
  // All refusals take a second, which hides whether the user exists.
  if (has_tried) {
    response.delay = std::chrono::ceil<std::chrono::milliseconds>(start + std::chrono::seconds(1) -
                                                                  std::chrono::steady_clock::now());
  }
  return response;
}

bool Passwords::IsRight(const std::string& user, const std::string& password,
                        const HttpRequest& request) {
  const absl::MutexLock lock(&mutex_);
  std::optional<bool> verdict = Recall(user, password);
  if (verdict) return *verdict;
  const auto self = queue_.emplace(queue_.end());
  self->client = request.client;
  while (!verdict && (request.is_cut == nullptr || !*request.is_cut)) {
    if (self == queue_.begin()) {
      verdict = RunBcrypt(user, password);
    } else {
      self->wake_up.WaitWithTimeout(&mutex_, absl::Milliseconds(200));
      verdict = Recall(user, password);
    }
  }
  if (self == queue_.begin()) {
    PassTurn();
  } else {
    queue_.erase(self);
  }
  return verdict.value_or(false);
}

std::optional<bool> Passwords::Recall(const std::string& user, const std::string& password) const {
  const auto hash = hashes_.find(user);
  if (hash == hashes_.end()) return false;
  const auto known = guesses_.find(hash->second);
  if (known == guesses_.end()) return std::nullopt;
  const Guesses& guesses = known->second;
  if (guesses.right) return AreEqualSecrets(*guesses.right, password);
  return guesses.wrong.contains(password) ? std::optional(false) : std::nullopt;
}

bool Passwords::RunBcrypt(const std::string& user, const std::string& password) {
  const std::string hash = hashes_.at(user);
  mutex_.Unlock();
  const bool is_right = matches_(password, hash);
  mutex_.Lock();
  constexpr std::size_t kMostWrong = 100;
  Guesses& guesses = guesses_[hash];
  if (is_right || guesses.wrong.size() >= kMostWrong) guesses.wrong.clear();
  if (is_right) {
    guesses.right = password;
  } else {
    guesses.wrong.insert(password);
  }
  return is_right;
}

// Chooses the next request for bcrypt. The address that has just had a turn goes behind all others.
//
// Within an address a coin chooses the oldest request or the newest. With the oldest alone, a
// scrape would wait out a burst of guesses. With the newest alone, a steady stream would bury it
// for good.
void Passwords::PassTurn() {
  const std::string served = std::move(queue_.front().client);
  queue_.pop_front();
  if (queue_.empty()) return;
  queue_.sort(
      [&](const Waiter& a, const Waiter& b) { return a.client != served && b.client == served; });
  if (std::bernoulli_distribution()(coin_)) {
    const auto newest =
        std::ranges::find(queue_.rbegin(), queue_.rend(), queue_.front().client, &Waiter::client);
    queue_.splice(queue_.begin(), queue_, std::prev(newest.base()));
  }
  queue_.front().wake_up.Signal();
}

}  // namespace exporter
