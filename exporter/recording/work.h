#pragma once

#include <map>
#include <string>
#include <vector>

#include "exporter/recording/recording.h"

// Sums a recording's series up into the cost of a unit of work.
namespace exporter {

enum class WorkUnit { kRun, kPacket, kCall, kSecond };

// Names that stand for a series' own columns where a counter's name is expected.
inline constexpr const char* kElapsedTime = "seconds";
inline constexpr const char* kEnabledTime = "enabled_seconds";

// All of one target, or one part of it: a node, a region or an instance.
class Work {
 public:
  Work(const Recording& recording, const Recording::Target& target);

  // By name. A node or a region is summed over its threads.
  std::map<std::string, Work> Parts() const;

  // The counter's increase for each unit of this work. Empty if no sample has both.
  Column Per(const std::string& counter, WorkUnit unit) const;
  // The same for each packet that entered the graph, so that the nodes add up to the whole.
  Column PerReceivedPacket(const std::string& counter) const;

 private:
  struct Member {
    const Recording::Bundle* bundle;
    const Recording::Series* series;
  };

  Column Sum(const std::vector<const Recording::Series*>& series, const std::string& column) const;
  std::vector<std::vector<const Recording::Series*>> SeriesWith(const std::string& counter) const;

  std::size_t samples_;
  const Recording::Target* target_;
  std::vector<Member> members_;
  bool is_part_ = false;
};

bool HasAny(const Column& column);

}  // namespace exporter
