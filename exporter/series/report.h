#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exporter/base/reasons.h"
#include "exporter/series/totals.h"
#include "pmu/perf/kernel.h"

namespace exporter {

// Beside its events, a source may count these two.
inline constexpr const char* kPacketCount = "packets";
inline constexpr const char* kCallCount = "calls";

// What a source that counts by itself tells at one moment. It knows instances by Instance::key.
struct Report {
  using Counts = std::map<std::string, std::uint64_t>;  // By event.
  // Each worker's keys, by its name. It has none if its thread or CPU is not known.
  using Workers = std::map<std::string, std::vector<std::string>>;

  struct Row {
    Counts counts;
    bool may_lack = false;  // A bundle is sound here although the row lacks one of its events.
    bool is_worker = true;  // If not, a target may leave it out and still have the sheet's total.
    std::map<std::string, Reason> flaws;  // By event: what its count could not be corrected for.
  };

  // Counts by one clock. They rise from one report to the next, while `generation` is the same.
  struct Sheet {
    std::uint64_t generation = 0;
    std::optional<pmu::Nanos> time;  // On the source's own clock, if its counts lag behind ours.
    pmu::Nanos period{};             // How often such counts change.
    std::map<std::string, Row> by_key;
    Counts total;  // What the source cannot tell by instance.

    void Set(const std::string& key, const std::string& event, std::uint64_t count) {
      by_key[key].counts[event] = count;
    }
  };

  Sheet packets;  // As of now, since they are set against what groups have counted.
  // If these lag, their rows also have the packets on which the events were spent.
  Sheet events;
  std::optional<std::uint64_t> received_by_graph;  // As TargetHealth::received_packets.
  // For each event that some or all rows lack: why, and how to turn it on.
  std::map<std::string, Reason> why_absent;

  // If set, it turns a thread's name into the key that the source knows the thread by.
  std::string (*key_of_thread)(const std::string& name) = nullptr;
  Workers workers;  // Those that are known to contribute to the total of packets.
  bool total_belongs_to_lone_instance = false;  // A target with one instance gives it the total.
  bool keys_are_single_threads = false;         // If two threads have one name, neither gets it.
  absl::Status incomplete;                      // Why some of what was asked for is missing.
  std::vector<std::string> notes;  // What is worth a look, and is usual in a sound setup.
  // Why the packets may not be those that the workers handled. The statuses show these.
  std::vector<std::string> doubts;

  std::string KeyOf(const std::string& own_key) const {
    return key_of_thread != nullptr ? key_of_thread(own_key) : own_key;
  }
};

// One count that a source reports for a series. The source's counts restart and get cleared, and
// this turns them into increases.
class ReportedCount {
 public:
  ReportedCount() = default;
  explicit ReportedCount(Cause why_unknown) : why_unknown_(why_unknown) {}

  // Returns the increase. There is none after a break, as nobody knows how much is new.
  std::optional<std::uint64_t> Follow(std::uint64_t count, std::uint64_t generation) {
    std::optional<std::uint64_t> increase;
    if (last_ && count >= *last_ && generation == generation_) increase = count - *last_;
    last_ = count;
    generation_ = generation;
    if (!increase) ++epoch_;
    Add(increase.value_or(0));
    return increase;
  }

  // For a source that gives the increases itself.
  void Add(std::uint64_t increase) {
    SaturatingAdd(total_, increase);
    epoch_ = std::max<std::uint64_t>(epoch_, 1);
    why_unknown_ = Cause::kNone;
    problem_ = flaw_ = {};
  }

  // The source did not answer this time. Its next count may still follow on from the last one.
  // `problem` is what that means for a bundle that needs the count, unless nothing is amiss.
  void Pause(Cause why, Reason problem = {}) {
    why_unknown_ = why;
    problem_ = std::move(problem);
  }
  // The same, and the next count will not follow on.
  void Break(Cause why, Reason problem = {}) {
    last_.reset();
    Pause(why, std::move(problem));
  }

  std::uint64_t total() const { return total_; }  // From the first count on.
  // Changes whenever some of the count may have been lost. Zero means that it is unknown now.
  std::uint64_t epoch() const { return is_known() ? epoch_ : 0; }
  bool is_known() const { return why_unknown_ == Cause::kNone; }
  bool awaits_increase() const { return last_.has_value(); }
  bool was_ever_known() const { return epoch_ != 0; }
  Cause why_unknown() const { return why_unknown_; }
  const Reason& problem() const { return problem_; }
  // Why the count may be off. It holds until the next count, or until there is none.
  void set_flaw(Reason flaw) { flaw_ = std::move(flaw); }
  Reason flaw() const { return is_known() ? flaw_ : Reason(); }

 private:
  Cause why_unknown_ = Cause::kJustStarted;
  std::uint64_t epoch_ = 0;
  std::uint64_t total_ = 0;
  std::uint64_t generation_ = 0;
  std::optional<std::uint64_t> last_;
  Reason problem_;
  Reason flaw_;
};

}  // namespace exporter
