#pragma once

#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "exporter/discover/labels.h"
#include "exporter/packets/packet_source.h"
#include "exporter/series/bundle_totals.h"
#include "exporter/series/packet_attribution.h"

namespace exporter {

// Turns a packet source's counts, which restart and get cleared, into a total that never falls.
class PacketTotal {
 public:
  void Take(std::uint64_t count, std::uint64_t generation);
  // For a region, which needs no source.
  void Add(std::uint64_t packets, std::uint64_t calls);

  // The source did not answer this time.
  void Miss() { is_known_ = false; }

  // The next count will not follow on from the last.
  void Break();

  PacketCounts traffic() const {
    return {.epoch = is_known_ ? epoch_ : 0, .packets = total_, .calls = calls_};
  }

 private:
  std::optional<std::uint64_t> last_;
  std::uint64_t generation_ = 0;
  std::uint64_t total_ = 0;
  std::uint64_t calls_ = 0;
  std::uint64_t epoch_ = 0;
  bool is_known_ = false;
};

// All that is kept for the instances that share one set of labels.
struct Series {
  struct Cell {
    std::size_t entry;  // Index into GroupLayout::entries, while the tally is fed.
    BundleTotals tally;
  };

  std::shared_ptr<const Labels> labels;
  std::string packet_key;
  int instances = 0;
  std::string thread;  // A region's: the text of its thread's labels.
  PacketTotal packets;
  std::list<Cell> cells;

  // The tally that carries on this bundle's totals.
  BundleTotals& TallyFor(std::size_t entry, const std::shared_ptr<const BundlePlan>& plan);
};

// A target's rows. They outlast groups, so totals survive a regrouping and a stop.
class SeriesStore {
 public:
  struct NaturalOrder {
    bool operator()(const std::string& a, const std::string& b) const {
      return ::strverscmp(a.c_str(), b.c_str()) < 0;
    }
  };
  using Rows = std::map<std::string, Series, NaturalOrder>;

  Series& RowFor(const std::shared_ptr<const Labels>& labels, const std::string& packet_key);

  // Null means that the source did not answer.
  void TakePackets(const PacketReading* reading, const PacketKeys& keys);
  void BreakPackets();
  PacketKeys Keys() const;

  // Ends a change of instances. Rows without any go, unless their instances come back as the same.
  void EndChange(pmu::Nanos now, bool keeps_rows);
  void EndReading(pmu::Nanos now, pmu::Nanos window);
  void Reset(const std::set<std::string>& bundles);
  void KeepOnly(const std::set<std::string>& bundles);

  const Rows& rows() const { return rows_; }
  Series& whole() { return whole_; }  // For the target as one.
  const Series& whole() const { return whole_; }

  // Regions appear in the middle of a reading, so their taps hold them to the limit.
  std::size_t regions = 0;
  std::size_t most_regions = 0;
  // How many threads bear each set of labels. A region's row lasts as long as any of them, which
  // may yet enter it.
  std::map<std::string, int> region_threads;

 private:
  template <typename Action>
  void ForEachRow(const Action& action) {
    for (auto& [text, row] : rows_) action(row);
    action(whole_);
  }

  Rows rows_;
  Series whole_{.labels = MakeLabels({}), .instances = 1};
};

}  // namespace exporter
