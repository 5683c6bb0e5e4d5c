#pragma once

#include <string>

#include "exporter/packets/packet_source.h"

// Interprets Open vSwitch's replies. These functions accept any text, and never block.
namespace exporter {

// Replies follow each other with nothing between them. Gives the length of the first, or zero if it
// is not whole yet. None if the text is not a small JSON object, as each reply is.
std::optional<std::size_t> LengthOfOvsReply(absl::string_view text);

// A thread's name changes with each reconfiguration, from pmd-c01/id:5 to pmd-c01/id:8. Other names
// are given back as they are.
std::string CoreOfPmdThread(const std::string& name);

// Turns the text of `dpif-netdev/pmd-stats-show`, which that of `pmd-perf-show` may follow, into
// counts by core, or into a total for a target that has no cores. Fills `parts` with the counts
// that were found.
Report ParsePmdStats(const std::string& text, WorkerKey worker_key, RestartDetector::Parts& parts);

// Open vSwitch reads a thread's polls, and then subtracts the empty ones while the thread goes on
// polling. So its figure can be too low, and one that falls would pass for a clearing of the
// counts.
class OvsPolls {
 public:
  void KeepFromFalling(Report& report);

 private:
  std::uint64_t generation_ = 0;
  std::map<std::string, std::uint64_t> most_;  // By core.
};

}  // namespace exporter
