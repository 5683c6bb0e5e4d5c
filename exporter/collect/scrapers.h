#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pmu/perf/kernel.h"

namespace exporter {

// The names of the bundles and targets that a scrape asks for. Without any, it asks for all.
using Selection = std::set<std::string>;

// Who asks for /metrics.
struct MetricsReader {
  Selection selection;
  // For a scraper, text that is equal for servers of one make and setting. Empty for a person.
  std::string make;
  pmu::Nanos timeout{};
  std::string address;
  std::weak_ptr<const void> connection;
};

// Follows which snapshots have gone to Prometheus servers.
//
// Prometheus never sees the work that a counter's first sample holds, so a new counter is given as
// zero until the servers have had it once. A counter that fell back to zero would be counted twice,
// and nothing tells a server for sure: it can reconnect, move, or stand behind a proxy. So all
// servers of one make are given the same, and connections only tell for how many to wait.
class Scrapers {
 public:
  void SetStart(pmu::Nanos now) { started_at_ = started_at_.value_or(now); }

  // Notes that the reader gets this snapshot. Returns the last one whose new counters it may see
  // with their totals.
  std::uint64_t Note(const MetricsReader& reader, std::uint64_t snapshot, pmu::Nanos now);

  // Whether the readers of a bundle have had the last counts of a series, which was in the
  // snapshots from `first` on, and whole from `final` on. A person counts only without servers.
  bool HaveHad(const std::string& target, const std::string& bundle, std::uint64_t first,
               std::uint64_t final, pmu::Nanos now) const;

  pmu::Nanos LongestInterval(pmu::Nanos now) const;
  std::uint64_t most_released() const { return most_released_; }

 private:
  // One server's last scrape.
  struct Server {
    std::string address;
    std::weak_ptr<const void> connection;
    std::uint64_t snapshot = 0;
    std::uint64_t released = 0;
    pmu::Nanos at{};
    std::optional<pmu::Nanos> interval;

    bool IsOverdue(pmu::Nanos now) const;
  };

  struct Make {
    std::vector<Server> servers;  // The one that scraped last is at the back.
    std::uint64_t released = 0;
  };

  std::optional<pmu::Nanos> started_at_;
  std::uint64_t most_released_ = 0;  // To any server.
  std::map<std::pair<std::string, Selection>, Make> makes_;
};

}  // namespace exporter
