#include <gmock/gmock.h>

#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "pmu/base/text.h"
#include "re2/re2.h"
#include "tests/guest/guest.h"
#include "tests/guest/x86/perf.h"
#include "tests/support/daemon.h"
#include "tests/support/shipped.h"
#include "tests/support/vendor_formula.h"
#include "tests/support/workload.h"

// Each shipped bundle on the emulated CPU, beside the guest's perf.
namespace testing_support {
namespace {

using exporter::BundlePlan;
using exporter::Node;

// Long enough for several turns of each group.
constexpr double kLoop = 120e6;
constexpr double kTolerance = 0.01;

// One bundle on one kind of core, as the daemon counted it on a thread.
struct Counted {
  std::shared_ptr<const BundlePlan> plan;  // What the catalog claims for this CPU.
  Scrape scrape;

  double Value(const std::string& name, LabelMap labels = {}) const {
    labels["core_type"] = plan->NeedsPmuCounters() ? plan->core_type : "";
    return scrape.Value("pmu_thread_" + name, labels);
  }
};

class EveryBundle : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    SetSideBySide(true);
    const exporter::Host host = ReadHost(Shipped(), {}).value();
    cpu_model = host.machine->cores[0].name.model;
    for (std::size_t kind = 0; kind < host.machine->cores.size(); ++kind)
      CountOn(host.SpareCpu(kind).value(), kind, host.machine->cores[kind]);
    const std::string names = RunToEnd({"perf", "list", "--raw-dump"}).out;
    known_to_perf = absl::StrSplit(absl::AsciiStrToLower(names), absl::ByAnyChar(" \n"));
    // perf gets all events at once. With short turns it loses over 1% while the kernel swaps them.
    SetLengthOfTurns(20);
  }

  static void TearDownTestSuite() { SetLengthOfTurns(kUsualTurnMs), SetSideBySide(false); }

  // See pmu.c. Without it, any work on the other CPU would lower the loop's rates.
  static void SetSideBySide(bool is_on) {
    int leaf = 0x4f000000;
    int subleaf = is_on ? 1 : 0;
    __asm__ volatile("cpuid" : "+a"(leaf), "+c"(subleaf) : : "ebx", "edx");
  }

  static void CountOn(int cpu, std::size_t kind, const pmu::Core& core) {
    Worker loop("loop", cpu);
    Daemon daemon;
    daemon.Start(absl::StrCat(kCalm, "  t: {threads: {thread: loop}, bundles: scheduler}"));
    for (const auto& bundle : ShippedBundles()) {
      const exporter::Feasibility claim = FeasibilityOn(bundle, cpu_model, core.name.has_smt);
      if (!pmu::Counts(claim.status) || !Suits(bundle->scopes, exporter::Scope::kThread)) continue;
      if (kind >= claim.plans.size()) continue;  // Without perf events, one plan serves all cores.
      const std::shared_ptr<const BundlePlan>& plan = claim.plans.at(kind);
      if (!plan->problem.ok() || std::ranges::none_of(plan->counters, IsOfHardware)) continue;
      const Finished set = daemon.Command({"set", "bundle", bundle->name});
      loop.Do([] { Spin(kLoop / 2); });
      const Scrape scrape = daemon.Metrics();
      EXPECT_EQ(scrape.Status("t", bundle->name), pmu::StatusName(claim.status)) << set.out;
      by_cpu[cpu].push_back({plan, scrape});
    }
    EXPECT_EQ(daemon.Metrics().Value("pmu_exporter_gaps_total"), 0);
  }

  static bool IsOfHardware(const exporter::PlannedCounter& counter) {
    // The emulated machines have no system management interrupts.
    return counter.event.NeedsPmuCounter() ||
           (counter.event.source == "msr" && counter.event.name != "msr/smi/");
  }

  static inline std::string cpu_model;
  static inline std::map<int, std::vector<Counted>> by_cpu;
  static inline std::set<std::string> known_to_perf;  // Its events and metrics.
};

// As perf takes it for just one kind of core.
std::string ForPerf(const pmu::Event& event) {
  if (event.source == "msr") return event.name;
  const std::string terms(absl::StripSuffix(absl::StripPrefix(event.name, "cpu/"), "/"));
  return absl::StrCat(event.source, "/", terms, "/");
}

TEST_F(EveryBundle, CountsWhatPerfCountsForTheSameNames) {
  std::size_t compared = 0;
  std::set<std::string> unknown;
  for (const auto& [cpu, bundles] : by_cpu) {
    std::map<std::string, std::vector<std::pair<std::string, double>>> ours;  // By perf's name.
    std::vector<std::string> topdown;
    for (const Counted& counted : bundles) {
      const BundlePlan& plan = *counted.plan;
      const double nanoseconds =
          1e9 * counted.Value("enabled_seconds_total", {{"bundle", plan.bundle->name}});
      for (const exporter::PlannedCounter& counter : plan.counters) {
        const exporter::Counter& definition = plan.Definition(counter);
        if (!IsOfHardware(counter) || !Suits(definition.scopes, exporter::Scope::kThread)) continue;
        const double rate = counted.Value(definition.name + "_total") / counter.scale / nanoseconds;
        EXPECT_GT(rate, 0) << definition.name;
        std::string name;
        RE2::PartialMatch(absl::AsciiStrToLower(counter.event.name), R"(^(?:cpu/)?([^,]*))", &name);
        if (!known_to_perf.contains(name) &&
            !known_to_perf.contains(absl::AsciiStrToLower(ForPerf(counter.event)))) {
          unknown.insert(name);
          continue;
        }
        ours[ForPerf(counter.event)].emplace_back(definition.name, rate);
        if (counter.event.needs_slots || name == "slots") topdown.push_back(ForPerf(counter.event));
      }
    }
    Arguments arguments;
    if (!topdown.empty()) arguments = {"-e", "{" + absl::StrJoin(topdown, ",") + "}"};
    for (const auto& [event, counters] : ours) {
      if (!pmu::Contains(topdown, event)) arguments.insert(arguments.end(), {"-e", event});
    }
    PerfStat perf(cpu, 12 * kLoop, arguments);
    for (const auto& [event, counters] : ours) {
      for (const auto& [name, rate] : counters)
        EXPECT_NEAR(rate / perf.rates[event], 1, kTolerance) << name << ": " << event;
      compared += counters.size();
    }
  }
  std::cout << cpu_model << ": " << compared << " counters agree with perf, which lacks "
            << unknown.size() << " names: " << absl::StrJoin(unknown, " ") << "\n";
  EXPECT_GE(compared, 20);
  EXPECT_LT(unknown.size(), compared / 5);
}

// The entry of vendor_metrics.yaml whose names of metrics hold for this CPU too. Linux's is the
// last.
Node::Pointer VendorsMetricsFor(const std::string& model) {
  const std::map<std::string, std::string> like = {{"haswell-ep", "skylake-sp"},
                                                   {"broadwell-ep", "skylake-sp"},
                                                   {"cascadelake-sp", "skylake-sp"},
                                                   {"emeraldrapids", "sapphirerapids"},
                                                   {"graniterapids", "sapphirerapids"},
                                                   {"alderlake", "sapphirerapids"},
                                                   {"sierraforest", "sapphirerapids"},
                                                   {"denverton", "skylake-sp"},
                                                   {"zen2", "zen4"},
                                                   {"zen3", "zen4"}};
  Node::Pointer found;
  const Node::Pointer file = ReadTestYaml("exporter/bundles/vendor_metrics.yaml");
  for (const Node::Pointer& entry : file->Find("comparisons")->items) {
    if (entry->Find("cpu")->text == (like.contains(model) ? like.at(model) : model)) found = entry;
  }
  return found;
}

TEST_F(EveryBundle, GivesTheMetricsThatPerfGives) {
  const auto perfs_name = [](const std::string& vendors) {
    const std::string name =
        absl::AsciiStrToLower(vendors == "L3_Miss_Bound" ? "DRAM_Bound" : vendors);
    return known_to_perf.contains("tma_" + name) ? "tma_" + name : name;
  };
  struct Pair {
    std::string name;
    double ours;
    std::string perfs_formula;
  };
  const Node::Pointer entry = VendorsMetricsFor(cpu_model);
  std::size_t compared = 0;
  for (const auto& [cpu, bundles] : by_cpu) {
    std::vector<Pair> pairs;
    std::set<std::string> wanted;
    for (const Counted& counted : bundles) {
      // `perf list` does not say which of its metrics the efficiency cores lack.
      if (counted.plan->core_type == "efficiency" && counted.plan->bundle->name != "topdown")
        continue;
      const Node* of_bundle = entry->Find("bundles")->Find(counted.plan->bundle->name);
      for (const exporter::PlannedMetric& planned : counted.plan->metrics) {
        const exporter::Metric& metric = *planned.metric;
        const std::string key =
            metric.name + (metric.label.empty() ? "" : "/" + metric.label_value);
        const Node* theirs = of_bundle != nullptr ? of_bundle->Find(key) : nullptr;
        // The others differ on purpose, or are rates where perf has a count.
        if (theirs == nullptr || theirs->kind != Node::Kind::kScalar || key.ends_with("per_second"))
          continue;
        // With SMT, perf halves these, which is right only for the sum of both siblings.
        if (metric.name == "turbo_license_residency_ratio") continue;
        std::set<std::string> names;
        re2::StringPiece rest(theirs->text);
        for (std::string name; RE2::FindAndConsume(&rest, R"(([A-Za-z]\w*))", &name);)
          names.insert(perfs_name(name));
        if (!std::ranges::includes(known_to_perf, names)) continue;
        wanted.merge(names);
        const LabelMap labels =
            metric.label.empty() ? LabelMap() : LabelMap{{metric.label, metric.label_value}};
        pairs.push_back({key, counted.Value(metric.name, labels), theirs->text});
      }
    }
    if (pairs.empty()) continue;
    Arguments arguments = {"--metric-no-group", "--metric-no-threshold", "-M",
                           absl::StrJoin(wanted, ",")};
    if (const std::string& type = bundles[0].plan->core_type; !type.empty())
      arguments.insert(arguments.begin(), {"--cputype", type == "performance" ? "core" : "atom"});
    const PerfStat perf(cpu, 12 * kLoop, arguments);
    for (const Pair& pair : pairs) {
      const double theirs = EvaluateVendorFormula(pair.perfs_formula, [&](const std::string& name) {
        return perf.metrics.contains(perfs_name(name)) ? perf.metrics.at(perfs_name(name)) : NAN;
      });
      // These shares are differences of larger counts, which perf estimates from different turns.
      const bool is_difference =
          pair.name.starts_with("memory_stall") || pair.name.starts_with("topdown");
      EXPECT_NEAR(pair.ours, theirs, std::max(kTolerance * theirs, is_difference ? 3e-3 : 2e-4))
          << pair.name << " on CPU " << cpu;
    }
    compared += pairs.size();
  }
  std::cout << cpu_model << ": " << compared << " metrics agree with perf\n";
  // perf 6.12 has no metrics for these two.
  EXPECT_TRUE(compared > 0 || cpu_model == "denverton" || cpu_model == "graniterapids");
}

}  // namespace
}  // namespace testing_support
