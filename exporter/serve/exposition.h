#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "exporter/series/snapshot.h"

namespace exporter {

// The families that no bundle defines, from state_families.cc: pmu_host_info and pmu_cpu_info, and
// those of statuses, packets and the window.
std::string HostFamilies(const Host& host);
void AppendStateFamilies(const Snapshot& snapshot, std::uint64_t released, std::string& text);

// Writes snapshots in Prometheus's text format 0.0.4. All of a line but the instance's labels and
// the value is rendered once and kept, for as long as the plans stay the same.
class ExpositionWriter {
 public:
  // A count whose birth is after `released` is written as zero.
  std::string Write(const Snapshot& snapshot, std::uint64_t released = UINT64_MAX);

 private:
  // One counter or metric of a table. It gives a line of text for each row.
  struct Column {
    enum class Kind { kEnabled, kRunning, kCount, kRawCount, kMetric, kCulprits, kHistogram };

    std::size_t table = 0;
    Kind kind = Kind::kCount;
    std::size_t index = 0;
    std::string before;  // The instance's labels go between these two.
    std::string after;
  };

  // The format wants all series of one name together.
  struct Family {
    std::string header;
    std::vector<Column> columns;
  };

  void AddColumns(const TargetReport& target, const BundlePlan& plan, bool raw_counts);
  static void WriteColumn(const Column& column, const Table& table, std::string_view labels,
                          std::uint64_t released, std::string& text);

  static void WriteCulprits(const Column& column, const Table& table, std::uint64_t released,
                            std::string& text);
  static void WriteHistograms(const Column& column, const Table& table, std::uint64_t released,
                              std::string& text);

  std::vector<std::shared_ptr<const BundlePlan>> plans_;
  std::map<std::string, Family> families_;
  // By table, a line for each row. Every column needs them, and so they stay in the cache.
  std::vector<std::string> labels_;
  std::shared_ptr<const Host> host_;
  std::string host_text_;
  std::size_t last_size_ = 0;
};

}  // namespace exporter
