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
constexpr std::size_t kMostRemembered = 100;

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

bool Passwords::Account::IsKnownToHave(const std::string& guess) const {
  return password && AreEqualSecrets(*password, guess);
}

void Passwords::Account::Trust(const HttpRequest& request) {
  if (addresses.size() >= kMostRemembered) addresses.clear();
  addresses.insert(request.client);
  std::erase_if(connections, [](const auto& connection) { return connection.expired(); });
  connections.insert(request.connection);
}

void Passwords::SetHashes(const std::map<std::string, std::string>& by_user) {
  const absl::MutexLock lock(&mutex_);
  std::map<std::string, Account> next;
  for (const auto& [user, hash] : by_user) {
    Account& old = accounts_[user];
    next[user] = old.hash == hash ? std::move(old) : Account{.hash = hash};
  }
  accounts_ = std::move(next);
  wrong_.clear();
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
    if (IsRight({parts.first, parts.second.substr(0, kBcryptBytes)}, request)) return std::nullopt;
  }
  HttpResponse response = PlainText(401, "Unauthorized\n");
  response.headers += "WWW-Authenticate: Basic\r\n";
  // All refusals take a second or more, which hides how costly the user's hash is.
  if (has_tried) {
    response.delay = std::chrono::ceil<std::chrono::milliseconds>(start + std::chrono::seconds(1) -
                                                                  std::chrono::steady_clock::now());
  }
  return response;
}

bool Passwords::IsRight(const Guess& guess, const HttpRequest& request) {
  const absl::MutexLock lock(&mutex_);
  if (wrong_.contains(guess)) return false;
  if (MaySkipQueue(guess, request)) return true;
  if (!AwaitTurn(request)) return false;
  const bool is_right = !wrong_.contains(guess) && Check(guess);
  if (is_right) accounts_.at(guess.user).Trust(request);
  PassTurn();
  return is_right;
}

// A wrong guess ends the trust, so a guesser who shares a scraper's address or proxy gets one free
// guess for each scrape at most.
bool Passwords::MaySkipQueue(const Guess& guess, const HttpRequest& request) {
  const auto found = accounts_.find(guess.user);
  if (found == accounts_.end()) return false;
  Account& account = found->second;
  if (!account.addresses.contains(request.client) &&
      !account.connections.contains(request.connection))
    return false;
  if (account.IsKnownToHave(guess.password)) {
    account.Trust(request);
    return true;
  }
  account.addresses.erase(request.client);
  account.connections.erase(request.connection);
  return false;
}

// Returns false if the connection is cut first.
bool Passwords::AwaitTurn(const HttpRequest& request) {
  const auto self = queue_.emplace(queue_.end());
  self->client = request.client;
  while (self != queue_.begin()) {
    if (request.is_cut != nullptr && *request.is_cut) {
      queue_.erase(self);
      return false;
    }
    self->wake_up.WaitWithTimeout(&mutex_, absl::Milliseconds(200));
  }
  return true;
}

bool Passwords::Check(const Guess& guess) {
  auto found = accounts_.find(guess.user);
  const bool is_user = found != accounts_.end();
  if (is_user && found->second.IsKnownToHave(guess.password)) return true;
  // A user who does not exist costs as much, so that timing does not tell which users there are.
  const std::string hash = (is_user ? found : accounts_.begin())->second.hash;
  mutex_.Unlock();
  const bool matches = matches_(guess.password, hash);
  mutex_.Lock();
  found = accounts_.find(guess.user);
  const bool is_still_user = found != accounts_.end();
  if (is_still_user != is_user || (is_user && found->second.hash != hash)) return false;
  if (is_user && matches) {
    found->second.password = guess.password;
    return true;
  }
  if (wrong_.size() >= kMostRemembered) wrong_.clear();
  wrong_.insert(guess);
  return false;
}

// The address that has just had a turn goes behind all others.
void Passwords::PassTurn() {
  const std::string served = std::move(queue_.front().client);
  queue_.pop_front();
  queue_.sort(
      [&](const Waiter& a, const Waiter& b) { return a.client != served && b.client == served; });
  if (!queue_.empty()) queue_.front().wake_up.Signal();
}

}  // namespace exporter
