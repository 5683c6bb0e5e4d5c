#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exporter/base/reasons.h"
#include "pmu/perf/kernel.h"

namespace exporter {

// Beside its events, a source may count these two.
inline constexpr const char* kPacketCount = "packets";
inline constexpr const char* kCallCount = "calls";

// What a source that counts by itself tells at one moment. It knows instances by Instance::key.
struct Report {
  using Counts = std::map<std::string, std::uint64_t>;  // By event.

  struct Row {
    Counts counts;
    bool may_lack = false;  // A bundle is sound here although the row lacks one of its events.
    bool is_worker = true;  // If not, a target may leave it out and still have the sheet's total.
  };

  // Counts by one clock. They rise from one report to the next, while `generation` is the same.
  struct Sheet {
    std::uint64_t generation = 0;
    std::optional<pmu::Nanos> time;  // On the source's own clock, if its counts lag behind ours.
    std::map<std::string, Row> by_key;
    Counts total;  // What the source cannot tell by instance.

    void Set(const std::string& key, const std::string& event, std::uint64_t count) {
      by_key[key].counts[event] = count;
    }
  };

  Sheet packets;  // As of now, since they are set against what groups have counted.
  // If these lag, their rows also have the packets on which the events were spent.
  Sheet events;
  // For each event that some or all rows lack: why, and how to turn it on.
  std::map<std::string, Reason> why_absent;

  // If set, it turns a thread's name into the key that the source knows the thread by.
  std::string (*key_of_thread)(const std::string& name) = nullptr;
  // The workers that are known to contribute to the total of packets, each with its keys.
  std::map<std::string, std::vector<std::string>> workers;
  bool total_belongs_to_lone_instance = false;  // A target with one instance gives it the total.
  bool keys_are_single_threads = false;         // If two threads have one name, neither gets it.
  absl::Status incomplete;                      // Why some of what was asked for is missing.
  std::vector<std::string> notes;               // What may make the counts mislead.

  std::string KeyOf(const std::string& own_key) const {
    return key_of_thread != nullptr ? key_of_thread(own_key) : own_key;
  }
};

}  // namespace exporter
