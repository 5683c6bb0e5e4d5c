#include "exporter/recording/conditions.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "exporter/recording/estimates.h"
#include "exporter/recording/work.h"

namespace exporter {
namespace {

double Typical(const RecordedTarget& side, const std::string& counter, WorkUnit unit) {
  return TrimmedMeanOf(Work(side.recording, side.target).Per(counter, unit)).value;
}

bool Differ(double before, double after, double tolerance) {
  return std::max(before, after) > (1 + tolerance) * std::min(before, after);
}

// A packet passes several regions, so theirs have no sum.
bool HasTraffic(const RecordedTarget& side) {
  return side.target.scope != "region" || HasAny(side.target.received_packets);
}

constexpr double kBatchTolerance = 0.1;

double BatchOf(const RecordedTarget& side) {
  const double packets_per_poll = 1 / Typical(side, "polls", WorkUnit::kPacket);
  if (!HasAny(side.target.received_packets)) return packets_per_poll;
  // Of the nodes that every packet passes, some are called once for each port.
  double fewest = NAN;
  for (const auto& [name, node] : Work(side.recording, side.target).Parts()) {
    if (TrimmedMeanOf(node.PerReceivedPacket("packets")).value > 0.9)
      fewest = std::fmin(fewest, TrimmedMeanOf(node.PerReceivedPacket("polls")).value);
  }
  return 1 / fewest;
}

// Batches grow with the load, and each packet then costs less.
void CompareTraffic(const RecordedTarget& before, const RecordedTarget& after,
                    std::vector<std::string>& warnings) {
  const auto rate = [](const RecordedTarget& side) {
    return 1 / Typical(side, kElapsedTime, WorkUnit::kPacket);
  };
  if (Differ(rate(before), rate(after), 0.1)) {
    warnings.push_back(absl::StrFormat("The load of %s differs: %.0f packets a second, then %.0f.",
                                       after.target.name, rate(before), rate(after)));
  }
  if (Differ(BatchOf(before), BatchOf(after), kBatchTolerance)) {
    warnings.push_back(absl::StrFormat(
        "The batch of %s differs: %.2f packets a poll, then %.2f. Larger batches make each packet "
        "cheaper.",
        after.target.name, BatchOf(before), BatchOf(after)));
  }
}

// Other work slows the code through the caches and the SMT sibling, and not only by making it wait.
void CompareWaits(const RecordedTarget& before, const RecordedTarget& after,
                  std::vector<std::string>& warnings) {
  const auto share = [](const RecordedTarget& side) {
    const double waited = Typical(side, "wait_seconds", WorkUnit::kSecond);
    return waited / (waited + Typical(side, "used_seconds", WorkUnit::kSecond));
  };
  if (!(std::abs(share(before) - share(after)) > 0.15)) return;
  warnings.push_back(absl::StrFormat(
      "The machine's load differs: %s waited for a CPU %.0f%% of the time, then %.0f%%.",
      after.target.name, 100 * share(before), 100 * share(after)));
}

void CompareBundles(const RecordedTarget& before, const RecordedTarget& after,
                    std::vector<std::string>& warnings) {
  std::map<std::string, const Recording::Bundle*> earlier;
  for (const Recording::Bundle& bundle : before.target.bundles) earlier[bundle.name] = &bundle;
  for (const Recording::Bundle& now : after.target.bundles) {
    if (!earlier.contains(now.name)) continue;
    const Recording::Bundle& then = *earlier[now.name];
    const std::string where = absl::StrCat(now.name, " on ", after.target.name);
    if (then.status != now.status) {
      warnings.push_back(absl::StrCat(where, " was ", then.status, ", then ", now.status, ": ",
                                      now.message.empty() ? then.message : now.message, "."));
    } else if (now.status == "partial") {
      warnings.push_back(absl::StrCat(where, " was partial both times: ", now.message, "."));
    } else if (then.events != now.events) {
      warnings.push_back(absl::StrCat(where, " counted other events the second time."));
    }
  }
}

}  // namespace

void CompareHosts(const Recording::Host& before, const Recording::Host& after,
                  std::vector<std::string>& warnings) {
  const auto check = [&](const char* what, const auto& describe) {
    if (describe(before) == describe(after)) return;
    warnings.push_back(
        absl::StrCat(what, " differs: ", describe(before), ", then ", describe(after), "."));
  };
  using Host = Recording::Host;
  check("The CPU",
        [](const Host& host) { return host.microarchitecture + " (" + host.cpu_id + ")"; });
  check("SMT", [](const Host& host) { return std::string(host.smt ? "on" : "off"); });
  check("The number of CPUs", [](const Host& host) { return host.cpus; });
  check("The kernel", [](const Host& host) { return host.kernel; });
  check("The host", [](const Host& host) { return host.name; });
}

double GrowthOfBatch(const RecordedTarget& before, const RecordedTarget& after) {
  const double growth = HasTraffic(after) ? BatchOf(after) / BatchOf(before) : 1;
  return growth > 1 + kBatchTolerance ? growth : 1;
}

void CompareConditions(const RecordedTarget& before, const RecordedTarget& after,
                       std::vector<std::string>& warnings) {
  if (HasTraffic(after)) CompareTraffic(before, after, warnings);
  CompareWaits(before, after, warnings);
  CompareBundles(before, after, warnings);
}

}  // namespace exporter
