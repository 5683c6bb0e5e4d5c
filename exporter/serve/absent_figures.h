#pragma once

#include <string>
#include <vector>

#include "exporter/base/json.h"
#include "exporter/series/snapshot.h"

namespace exporter {

// The name by which the JSON gives a reason.
const char* AbsenceName(Absence absence);

// A sentence or two for each reason, by its name.
Json ExplainAbsences();

// Tells why a figure of one table has no value. A scrape does not need that, so it only notes each
// row's circumstances, and this class matches them with what each formula uses.
class AbsentFigures {
 public:
  // Both must outlive it.
  AbsentFigures(const TargetReport& target, const BundlePlan& plan);

  // The indices are into the plan's metrics and counters.
  Absence OfMetric(const Table::Row& row, std::size_t metric) const;
  Absence OfCount(const Table::Row& row, std::size_t counter) const;
  Absence OfPacketCount(const Table::Row& row) const;

 private:
  struct Inputs {
    bool has_calls = false;
    bool has_packets = false;
    bool has_kernel_events = false;
    bool has_unknown = false;
    std::vector<const pmu::Event*> dataplane_events;
  };

  Inputs InputsOf(const Metric& metric) const;
  Absence OfDataplaneMetric(const Table::Row& row, const Inputs& inputs) const;
  Absence OfDataplaneEvent(const pmu::Event& event) const;
  Absence OfPackets(const Table::Row& row, Absence noted) const;
  bool IsSourceDown() const;

  const TargetReport& target_;
  const BundlePlan& plan_;
  std::vector<Inputs> inputs_;  // For each of the plan's metrics.
};

// A metric that a counting bundle cannot give on this machine or target, so no table has it.
struct LeftOutMetric {
  const Metric* metric = nullptr;
  std::string core_type;
  std::string reason;
};
std::vector<LeftOutMetric> LeftOutMetrics(const BundleReport& report);

}  // namespace exporter
