#include <gmock/gmock.h>

#include <random>

#include "absl/strings/str_replace.h"
#include "exporter/base/json.h"
#include "exporter/series/metric_evaluator.h"
#include "pmu/events/event_tables.h"
#include "pmu/events/resolver.h"
#include "tests/support/shipped.h"
#include "tests/support/vendor_formula.h"

// Each shipped metric of vendor_metrics.yaml against the vendor's own formula, on the same counts.
namespace exporter {
namespace {

using testing_support::EvaluateVendorFormula;
using testing_support::TestData;

// Seeded counts for one CPU. An event has the same count under any of its names, as it is known by
// the code that the vendor's table gives it.
class MadeUpCounts {
 public:
  MadeUpCounts(const pmu::Machine& machine, double slots, bool has_erratum, int seed)
      : machine_(machine), random_(seed) {
    const double cycles = Set("cycles", 1e9);
    if (machine.cores[0].name.vendor == "intel") SetIntels(cycles);
    if (machine.cores[0].name.vendor == "amd") SetAmds(cycles);
    if (machine.cores[0].name.vendor != "arm") return;
    const double empty =
        Set("STALL_SLOT_FRONTEND", Vary(0.2) * slots * cycles + (has_erratum ? cycles : 0));
    Set("STALL_SLOT", empty + Set("STALL_SLOT_BACKEND", Vary(0.3) * slots * cycles));
    Set("OP_RETIRED", Vary(0.7) * Set("OP_SPEC", Vary(0.4) * slots * cycles));
  }

  double Of(const pmu::Event& event) {
    // Far below the cycles, so that it cannot push a share out of its range.
    return counts_.try_emplace(Identity(event), Vary(5e6)).first->second;
  }
  double Of(const std::string& name) { return Of(Resolve(name)); }

 private:
  static std::pair<std::uint64_t, std::uint64_t> Identity(const pmu::Event& event) {
    return {event.code[0] | (event.IsGeneric() ? 1ULL << 63 : 0), event.code[1]};
  }

  pmu::Event Resolve(const std::string& name) const {
    return pmu::Resolver(machine_, machine_.cores[0])
        .Resolve(pmu::ParseEventSpec(name).value())
        .value();
  }

  double Vary(double typical) {
    return typical * std::uniform_real_distribution(0.8, 1.2)(random_);
  }

  // It also sets the vendor's own name for a generic event.
  double Set(const std::string& name, double count) {
    const std::string vendor = machine_.cores[0].name.vendor;
    if (name == "cycles") {
      Set(vendor == "intel" ? "CPU_CLK_UNHALTED.THREAD"
          : vendor == "amd" ? "ls_not_halted_cyc"
                            : "CPU_CYCLES",
          count);
      const char* instructions = vendor == "intel" ? "INST_RETIRED.ANY"
                                 : vendor == "amd" ? "ex_ret_instr"
                                                   : "INST_RETIRED";
      Set("instructions", Set(instructions, Vary(count)));
    }
    const auto event =
        pmu::Resolver(machine_, machine_.cores[0]).Resolve(pmu::ParseEventSpec(name).value());
    if (event.ok()) counts_[Identity(*event)] = count;
    return count;
  }

  void SetIntels(double cycles) {
    // The sibling is halted for a part of the time, and both are busy for the rest.
    const double alone = Set("CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE", Vary(4e6)) /
                         Set("CPU_CLK_UNHALTED.REF_XCLK", 1e7);
    const bool has_smt = machine_.cores[0].name.has_smt;
    Set("CPU_CLK_UNHALTED.THREAD_ANY", cycles * (1 + alone));
    Set("CPU_CLK_UNHALTED.DISTRIBUTED", has_smt ? cycles * (1 + alone) / 2 : cycles);
    Set("UOPS_ISSUED.ANY", Vary(1.3) * Set("UOPS_RETIRED.RETIRE_SLOTS", Vary(1e9)));
    Set("IDQ_UOPS_NOT_DELIVERED.CORE", Vary(4e8));
    Set("IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE", Vary(5e7));
    Set("slots", Set("topdown-retiring", Vary(2e9)) + Set("topdown-bad-spec", Vary(4e8)) +
                     Set("topdown-fe-bound", Vary(1e9)) + Set("topdown-be-bound", Vary(2e9)));
    for (const char* part : {"heavy-ops", "br-mispredict", "fetch-lat", "mem-bound"})
      Set(std::string("topdown-") + part, Vary(2e8));
    Set("CYCLE_ACTIVITY.STALLS_TOTAL", Vary(6e8));
    Set("EXE_ACTIVITY.1_PORTS_UTIL", Vary(1e8));
    Set("EXE_ACTIVITY.2_PORTS_UTIL", Vary(1e8));
    double stalls = 4e8;
    for (const char* name : {"CYCLE_ACTIVITY.STALLS_MEM_ANY", "EXE_ACTIVITY.BOUND_ON_LOADS"})
      Set(name, stalls);
    for (const char* level : {"L1D", "L2", "L3"}) {
      stalls *= Vary(0.7);
      for (const char* unit : {"CYCLE", "MEMORY"})
        Set(absl::StrCat(unit, "_ACTIVITY.STALLS_", level, "_MISS"), stalls);
    }
    // The license events count for the whole core.
    const double core = has_smt ? cycles * (1 + alone) : cycles;
    Set("CORE_POWER.LVL0_TURBO_LICENSE", core - Set("CORE_POWER.LVL1_TURBO_LICENSE", Vary(2e8)) -
                                             Set("CORE_POWER.LVL2_TURBO_LICENSE", Vary(1e8)));
  }

  // With an idle sibling, as the help of topdown_ratio says that AMD treats a busy one otherwise.
  void SetAmds(double cycles) {
    const double slots = (machine_.cores[0].name.model == "zen4" ? 6 : 8) * cycles;
    const double issued =
        Set("de_src_op_disp.all", Vary(1.3) * Set("ex_ret_ops", Vary(0.3) * slots));
    const double empty = Set("de_no_dispatch_per_slot.no_ops_from_frontend", Vary(0.2) * slots);
    Set("de_no_dispatch_per_slot.backend_stalls", slots - issued - empty);
  }

  const pmu::Machine& machine_;
  std::mt19937 random_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, double> counts_;
};

// One CPU's metrics, from Intel's file or Linux's folder.
class VendorMetrics {
 public:
  explicit VendorMetrics(const Node& entry) : has_erratum(entry.Find("has_erratum") != nullptr) {
    if (const Node* given = entry.Find("slots")) slots = std::stod(given->text);
    const std::string path = TestData(entry.Find("file")->text);
    if (path.ends_with(".json")) {
      Add(Read(path)["Metrics"]);
      return;
    }
    Add(Read(TestData("metrics/linux-pmu-events/arm64/sbsa.json")));
    for (const std::string& name : pmu::ListDirectory(path))
      Add(Read(absl::StrCat(path, "/", name)));
  }

  // Shares come out from 0 to 1.
  double Value(const std::string& name, MadeUpCounts& counts, bool has_smt) const {
    if (!metrics_.contains(name)) throw std::runtime_error("the vendor has no metric " + name);
    const Json& metric = metrics_.at(name);
    const bool is_percent = metric.value("UnitOfMeasure", "") == "percent" ||
                            metric.value("ScaleUnit", "").starts_with("1percent");
    return Raw(metric, counts, has_smt) / (is_percent ? 100 : 1);
  }

  double slots = 0;
  const bool has_erratum;

 private:
  static Json Read(const std::string& path) {
    return Json::parse(pmu::ReadFile(path, 1 << 24).value());
  }

  void Add(const Json& list) {
    for (const Json& metric : list) {
      Json& known = metrics_[metric.value("MetricName", metric.value("ArchStdEvent", ""))];
      for (const auto& [key, value] : metric.items()) known[key] = value;
    }
  }

  double Raw(const Json& metric, MadeUpCounts& counts, bool has_smt) const {
    std::map<std::string, std::string> aliases;
    for (const char* key : {"Events", "Constants"}) {
      for (const Json& one : metric.value(key, Json::array())) aliases[one["Alias"]] = one["Name"];
    }
    const std::string formula =
        absl::StrReplaceAll(metric.value("Formula", metric.value("MetricExpr", "")),
                            {{"strcmp_cpuid_str(0x410fd493) | strcmp_cpuid_str(0x410fd490) ^ 1",
                              has_erratum ? "0" : "1"}});
    return EvaluateVendorFormula(formula, [&](std::string name) -> double {
      if (aliases.contains(name)) name = aliases.at(name);
      if (name == "HYPERTHREADING_ON") return has_smt ? 1 : 0;
      if (name == "THREADS_PER_CORE") return has_smt ? 2 : 1;
      if (name == "#slots") return slots;
      if (metrics_.contains(name) && metrics_.at(name).contains("MetricExpr"))
        return Raw(metrics_.at(name), counts, has_smt);
      return counts.Of(
          absl::StrReplaceAll(name, {{"\\", ""},
                                     {"@", "/"},
                                     {"PERF_METRICS.RETIRING", "topdown-retiring"},
                                     {"PERF_METRICS.BAD_SPECULATION", "topdown-bad-spec"},
                                     {"PERF_METRICS.FRONTEND_BOUND", "topdown-fe-bound"},
                                     {"PERF_METRICS.BACKEND_BOUND", "topdown-be-bound"},
                                     {"PERF_METRICS.HEAVY_OPERATIONS", "topdown-heavy-ops"},
                                     {"PERF_METRICS.BRANCH_MISPREDICTS", "topdown-br-mispredict"},
                                     {"PERF_METRICS.FETCH_LATENCY", "topdown-fetch-lat"},
                                     {"PERF_METRICS.MEMORY_BOUND", "topdown-mem-bound"}}));
    });
  }

  std::map<std::string, Json> metrics_;
};

NamedValues OurMetrics(const BundlePlan& plan, MadeUpCounts& counts) {
  NamedValues inputs;
  for (const PlannedCounter& counter : plan.counters)
    inputs[plan.Definition(counter).name] = counts.Of(counter.event);
  const std::vector<double> values = MetricEvaluator(plan).Evaluate(inputs);
  NamedValues metrics;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Metric& metric = *plan.metrics[i].metric;
    metrics[metric.name + (metric.label.empty() ? "" : "/" + metric.label_value)] = values[i];
  }
  return metrics;
}

int Compare(const std::string& cpu, const Node& entry, bool allows_smt) {
  const VendorMetrics vendors(entry);
  const pmu::Machine machine = testing_support::WithVendorTables(cpu, allows_smt);
  int compared = 0;
  for (const auto& [name, pairs] : entry.Find("bundles")->entries) {
    const auto bundle = testing_support::Shipped().library.Find(name->text).value();
    const auto plan = testing_support::FeasibilityOn(bundle, cpu, allows_smt).plans.at(0);
    for (int seed = 0; seed < 2; ++seed) {
      MadeUpCounts counts(machine, vendors.slots, vendors.has_erratum, seed);
      const NamedValues ours = OurMetrics(*plan, counts);
      for (const auto& [metric, theirs] : pairs->entries) {
        SCOPED_TRACE(absl::StrCat(metric->text, " and ", theirs->text, " on ", cpu,
                                  allows_smt ? "" : " without SMT"));
        const double expected = EvaluateVendorFormula(theirs->text, [&](const std::string& one) {
          return vendors.Value(one, counts, machine.cores[0].name.has_smt);
        });
        EXPECT_GT(expected, 0);
        EXPECT_NEAR(ours.at(metric->text), expected, expected * 1e-9);
        ++compared;
      }
    }
  }
  return compared;
}

TEST(ShippedFormulas, AgreeWithTheVendorsOwnWithSmtOnAndOff) {
  SKIP_WITHOUT_TEST_DATA();
  int compared = 0;
  const Node::Pointer cpus = testing_support::ReadTestYaml("exporter/bundles/vendor_metrics.yaml");
  for (const auto& [cpu, entry] : cpus->entries) {
    if (cpu->text.starts_with("x-")) continue;
    compared += Compare(cpu->text, *entry, true);
    if (testing_support::Shipped().catalog->FindModel(cpu->text)->has_smt)
      compared += Compare(cpu->text, *entry, false);
  }
  EXPECT_GT(compared, 600);
}

}  // namespace
}  // namespace exporter
