#pragma once

#include <memory>
#include <set>

#include "exporter/count/meter.h"
#include "exporter/count/shared_groups.h"
#include "exporter/count/sink.h"
#include "exporter/count/target_health.h"
#include "pmu/perf/descriptor_budget.h"

namespace exporter {

// One round of discovery on one target.
struct Round {
  SpecAndLayout target;
  const Host& host;
  GroupTester& tester;
  pmu::Nanos now{};
  bool is_new_spec = false;        // In a target's first round, and after a reload or a command.
  bool is_retry = false;           // What failed earlier is due to be tried again.
  SharedGroups* shared = nullptr;  // Null unless groups are to be opened on CPUs.
  std::set<pid_t> processes;  // Those whose threads the lead source has found, for later sources.
};

// All that one source has prepared in a round. Until Commit it changes nothing that a reading sees.
// It is destroyed once readings no longer wait, and so keeps what is slow to close.
class Change {
 public:
  virtual ~Change() = default;

  // Opens what fits in the target's share of descriptors. False if there is nothing to commit.
  virtual bool Open(const Round& /*round*/, std::size_t /*share*/) { return true; }
  // Stops the hardware groups that Commit is going to end. On a PMU with a CounterLimit, this is
  // called for every target before any commits.
  virtual void FreeCounters(Sink& /*sink*/) {}
  // Adds the last counts of the instances that end, and starts those that were prepared.
  virtual void Commit(Sink& sink) = 0;

  std::size_t descriptors = 0;  // How many it wants.
};

// One way in which a target gets counts. A target's first source is its lead: it finds the
// instances and adds their increases. Any other reports what it knows of those instances.
//
// Prepare and Change::Open do the slow work, while another thread may be in any of the other
// methods. Those and Change::Commit run one at a time, and wait only until the sink's deadline. So
// a source keeps the state of each side apart, and a Change carries things across.
class CountSource {
 public:
  virtual ~CountSource() = default;

  // Null if there is nothing to commit.
  virtual std::unique_ptr<Change> Prepare(Round& /*round*/) { return nullptr; }

  // Asks for counts without waiting, so that all slow sources work at once.
  virtual void Request() {}
  // Adds all that the sink's bundles have counted since their last reading. It may do the same for
  // other bundles, if that disturbs nobody.
  virtual void Read(Sink& sink) = 0;
  virtual void AddHealth(const SpecAndLayout& /*target*/, TargetHealth& /*health*/) const {}

  // Pauses or starts its groups, for a target with TargetConfig::is_held.
  virtual void SetHeld(bool /*is_held*/) {}

  // For a source that goes: adds the last counts of every instance, and frees the PMU.
  virtual void End(Sink& /*sink*/) {}
};

class BpfLoader;
class ProbeRegistry;

struct SourceContext {
  const TargetConfig& target;
  const pmu::Machine& machine;
  pmu::DescriptorBudget& kernel;
  const ProbeRegistry& probes;
  BpfLoader* bpf = nullptr;  // Null if the lead source is not going to be used.
};

struct SourceKind {
  bool (*serves)(const TargetConfig&) = nullptr;
  // Null if other kinds report its events.
  std::unique_ptr<CountSource> (*make)(const SourceContext&) = nullptr;
  ReportedEvents
      events;  // If it offers events of its own. They count on the targets that it serves.
  // For events that are reported by instance.
  std::unique_ptr<Meter> (*make_meter)(const Round&, pmu::DescriptorBudget&) = nullptr;
};

// A target has a source of each kind that serves it, in this order.
inline std::deque<SourceKind>& SourceKinds() {
  static std::deque<SourceKind> all;
  return all;
}

// To be called before the program has a second thread. Returns true, to initialise a constant with.
inline bool RegisterSource(SourceKind kind) {
  kind.events.are_counted_on = kind.serves;
  if (!kind.events.source.empty()) AllReportedEvents().push_back(kind.events);
  SourceKinds().push_back(std::move(kind));
  return true;
}

// Opens the layout's groups on each instance that discovery finds, and reads them at each reading.
std::unique_ptr<CountSource> MakeGroupSource(const SourceContext& context);

}  // namespace exporter
