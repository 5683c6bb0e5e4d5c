#include <gmock/gmock.h>

#include <random>

#include "exporter/import/tables/metric_search.h"
#include "exporter/series/metric_evaluator.h"
#include "pmu/events/resolver.h"
#include "re2/re2.h"
#include "tests/support/imported.h"
#include "tests/support/vendor_formula.h"

// Each shipped metric of vendor_metrics.yaml against the vendor's as `import` gives it, on the same
// counts. every_metric_test.cc holds the imported ones against the vendors' files.
namespace exporter {
namespace {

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

 private:
  static std::pair<std::uint64_t, std::uint64_t> Identity(const pmu::Event& event) {
    return {event.code[0] | (event.IsGeneric() ? 1ULL << 63 : 0), event.code[1]};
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
    const double retired = Set("UOPS_RETIRED.RETIRE_SLOTS", Vary(1e9));
    Set("UOPS_ISSUED.ANY", Vary(1.3) * retired);
    // Skylake's heavy operations are the slots that are left over, here about a tenth.
    Set("UOPS_RETIRED.MACRO_FUSED", Vary(1e8));
    Set("instructions", Set("INST_RETIRED.ANY", Vary(0.8) * retired));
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
    Set("ex_no_retire.load_not_complete",
        Vary(0.6) * Set("ex_no_retire.not_complete", Vary(0.5) * cycles));
  }

  const pmu::Machine& machine_;
  std::mt19937 random_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, double> counts_;
};

std::string KeyOf(const Metric& metric) {
  return metric.name + (metric.label.empty() ? "" : "/" + metric.label_value);
}

std::map<const Metric*, double> ValuesOf(const BundlePlan& plan, MadeUpCounts& counts) {
  NamedValues inputs = {{"seconds", 1}, {"packets", 1e6}, {"host.tsc_hertz", 2e9}};
  for (const PlannedCounter& counter : plan.counters)
    inputs[plan.Definition(counter).name] = counts.Of(counter.event);
  const std::vector<double> values = MetricEvaluator(plan).Evaluate(inputs);
  std::map<const Metric*, double> by_metric;
  for (std::size_t i = 0; i < values.size(); ++i) by_metric[plan.metrics[i].metric] = values[i];
  return by_metric;
}

// One entry of vendor_metrics.yaml.
class VendorComparison {
 public:
  explicit VendorComparison(const Node& entry)
      : entry_(entry),
        cpu_(entry.Find("cpu")->text),
        listed_as_(cpu_ == "cobalt-100" ? "neoverse-n2" : cpu_),
        cpus_(testing_support::ImportCpusOf(listed_as_, entry.Find("tables")->text)) {
    std::set<std::string> names;
    for (const auto& [bundle, pairs] : entry.Find("bundles")->entries) {
      for (const auto& [ours, theirs] : pairs->entries) {
        re2::StringPiece rest(FormulaOf(*theirs));
        for (std::string name; RE2::FindAndConsume(&rest, R"(([A-Za-z]\w*))", &name);)
          names.insert(name);
      }
    }
    imported_ = testing_support::ParseImported(
        Importer(cpus_, true).Import({names.begin(), names.end()}).value().text);
  }

  int Run(bool allows_smt) const {
    const pmu::Machine machine = testing_support::WithVendorTables(cpu_, allows_smt);
    const auto imported =
        testing_support::FeasibilityOn(imported_, listed_as_, allows_smt).plans.at(0);
    int compared = 0;
    for (const auto& [name, pairs] : entry_.Find("bundles")->entries) {
      const auto bundle =
          *std::ranges::find(testing_support::ShippedBundles(), name->text, &Bundle::name);
      const auto plan = testing_support::FeasibilityOn(bundle, cpu_, allows_smt).plans.at(0);
      for (int seed = 0; seed < 2; ++seed) {
        MadeUpCounts counts(machine, machine.cores[0].source.slots, listed_as_ == "neoverse-n2",
                            seed);
        NamedValues theirs;
        for (const auto& [metric, value] : ValuesOf(*imported, counts))
          theirs[testing_support::VendorsNameOf(*metric)] = value;
        for (const auto& [metric, value] : ValuesOf(*plan, counts)) {
          const Node* pair = pairs->Find(KeyOf(*metric));
          SCOPED_TRACE(absl::StrCat(KeyOf(*metric), " on ", cpu_, " with ",
                                    entry_.Find("tables")->text, allows_smt ? "" : " without SMT"));
          EXPECT_TRUE(pair != nullptr || !MustBeWhole(*bundle));
          if (pair == nullptr || pair->kind == Node::Kind::kNull) continue;
          Compare(*metric, value, *pair, theirs, machine.cores[0].name.has_smt);
          ++compared;
        }
      }
    }
    return compared;
  }

  // Whether the entry must say something of each of the bundle's metrics.
  static bool MustBeWhole(const Bundle& bundle) {
    return bundle.name == "topdown" || bundle.name.starts_with("backend-") ||
           bundle.name.starts_with("frontend-");
  }

 private:
  static const std::string& FormulaOf(const Node& pair) {
    return pair.kind == Node::Kind::kMap ? pair.Find("differs_from")->text : pair.text;
  }

  void Compare(const Metric& metric, double ours, const Node& pair, const NamedValues& theirs,
               bool has_smt) const {
    const double expected = testing_support::EvaluateVendorFormula(
        FormulaOf(pair),
        [&](const std::string& name) { return theirs.at(FindMetric(cpus_[0].table, name)->name); });
    const bool must_differ =
        pair.kind == Node::Kind::kMap && (has_smt || pair.Find("only_with_smt") == nullptr);
    EXPECT_GT(expected, 0);
    EXPECT_EQ(std::abs(ours - expected) > expected * 1e-9, must_differ)
        << ours << " and " << expected;
    if (must_differ) {
      EXPECT_THAT(metric.help, testing::HasSubstr(pair.Find("help")->text));
    }
  }

  const Node& entry_;
  const std::string cpu_;
  const std::string listed_as_;
  const std::vector<ImportCpu> cpus_;
  std::shared_ptr<const Bundle> imported_;
};

TEST(ShippedFormulas, EqualTheImportedOnesOrSayInTheirHelpHowTheyDiffer) {
  SKIP_WITHOUT_TEST_DATA("metrics");
  int compared = 0;
  const Node::Pointer file = testing_support::ReadTestYaml("exporter/bundles/vendor_metrics.yaml");
  for (const Node::Pointer& entry : file->Find("comparisons")->items) {
    const std::string& cpu = entry->Find("cpu")->text;
    for (const auto& bundle : testing_support::ShippedBundles()) {
      if (!VendorComparison::MustBeWhole(*bundle) ||
          !pmu::Counts(testing_support::FeasibilityOn(bundle, cpu).status))
        continue;
      EXPECT_NE(entry->Find("bundles")->Find(bundle->name), nullptr)
          << bundle->name << " on " << cpu;
    }
    const VendorComparison comparison(*entry);
    compared += comparison.Run(true);
    if (testing_support::Shipped().catalog->FindModel(cpu)->has_smt)
      compared += comparison.Run(false);
  }
  EXPECT_GT(compared, 1000);
}

}  // namespace
}  // namespace exporter
