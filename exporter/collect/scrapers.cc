#include "exporter/collect/scrapers.h"

#include <algorithm>

namespace exporter {
namespace {

using std::chrono::seconds;

// Any client can pose as a server.
constexpr std::size_t kMostMakes = 64;
constexpr std::size_t kMostServersOfAMake = 16;

// After this long without a sample, Prometheus takes a series for a new one.
constexpr std::chrono::minutes kStaleAfter(5);

// Prometheus's default interval is a minute, with a timeout of 10 s.
constexpr seconds kLongestUsualWait(90);

bool IsSame(const std::weak_ptr<const void>& a, const std::weak_ptr<const void>& b) {
  return !a.expired() && !a.owner_before(b) && !b.owner_before(a);
}

}  // namespace

bool Scrapers::Server::IsOverdue(pmu::Nanos now) const {
  return now - at >
         (interval ? std::min<pmu::Nanos>(*interval * 3 / 2, kStaleAfter) : kLongestUsualWait);
}

std::uint64_t Scrapers::Note(const MetricsReader& reader, std::uint64_t snapshot, pmu::Nanos now) {
  const std::pair key(reader.make, reader.selection);
  if (makes_.size() == kMostMakes && !makes_.contains(key)) {
    makes_.erase(std::ranges::min_element(
        makes_, {}, [](const auto& one) { return one.second.servers.back().at; }));
  }
  auto& [servers, released] = makes_[key];
  // One that first comes later was not scraping while the work so far was done.
  const bool is_start = now - started_at_.value_or(now) <
                        std::clamp<pmu::Nanos>(9 * reader.timeout, seconds(10), kLongestUsualWait);
  if (reader.make.empty() ||
      (!is_start && (servers.empty() || now - servers.back().at > kStaleAfter))) {
    released = snapshot;
    servers.clear();
  }
  auto own = std::ranges::find_if(
      servers, [&](const Server& one) { return IsSame(one.connection, reader.connection); });
  if (own == servers.end()) {
    own = std::ranges::find_if(servers, [&](const Server& one) {
      return one.address == reader.address && one.connection.expired();
    });
  }
  Server next{reader.address, reader.connection, snapshot, 0, now};
  std::optional<std::uint64_t> seen_by_all;
  // While the others are all still connected, a newcomer is none of them, and has seen nothing.
  bool has_seen_nothing = is_start && own == servers.end() && !reader.make.empty();
  for (auto other = servers.begin(); other != servers.end(); ++other) {
    if (other == own || !other->IsOverdue(now))
      seen_by_all = std::min(seen_by_all.value_or(snapshot), other->snapshot);
    has_seen_nothing &= !other->connection.expired();
  }
  released = std::max(released, seen_by_all.value_or(0));
  if (!reader.make.empty()) most_released_ = std::max(most_released_, released);
  next.released = has_seen_nothing ? 0 : released;
  if (own != servers.end()) {
    next.interval = now - own->at;
    servers.erase(own);
  }
  if (servers.size() == kMostServersOfAMake) servers.erase(servers.begin());
  return servers.emplace_back(std::move(next)).released;
}

bool Scrapers::HaveHad(const std::string& target, const std::string& bundle, std::uint64_t first,
                       std::uint64_t final, pmu::Nanos now) const {
  std::optional<bool> have_all_servers;
  std::optional<bool> has_anyone;
  for (const auto& [key, make] : makes_) {
    const auto& [name, selection] = key;
    if (!selection.empty() && !selection.contains(target) && !selection.contains(bundle)) continue;
    for (const Server& server : make.servers) {
      if (now - server.at > std::chrono::hours(1)) continue;
      const bool has = server.snapshot >= final && server.released >= first;
      has_anyone = has || has_anyone.value_or(false);
      if (!name.empty() && !server.IsOverdue(now))
        have_all_servers = has && have_all_servers.value_or(true);
    }
  }
  return have_all_servers.value_or(has_anyone.value_or(true));
}

pmu::Nanos Scrapers::LongestInterval(pmu::Nanos now) const {
  pmu::Nanos longest{};
  for (const auto& [key, make] : makes_) {
    for (const Server& server : make.servers) {
      if (!server.IsOverdue(now)) longest = std::max(longest, server.interval.value_or(longest));
    }
  }
  return longest;
}

}  // namespace exporter
