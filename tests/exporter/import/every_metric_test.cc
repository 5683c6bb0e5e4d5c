#include <gmock/gmock.h>

#include <random>

#include "absl/strings/match.h"
#include "exporter/series/metric_evaluator.h"
#include "re2/re2.h"
#include "tests/support/catalog_tree.h"
#include "tests/support/imported.h"
#include "tests/support/process.h"
#include "tests/support/rig.h"
#include "tests/support/vendor_oracle.h"

// Every metric of the vendors' files in the test data.
namespace exporter {
namespace {

using testing_support::OracleEvent;
using testing_support::OracleHost;
using testing_support::TestData;

struct MetricFile {
  const char* name;
  const char* cpu;
  const char* tables;
  const char* folder;
  std::size_t metrics;            // That it defines.
  std::set<std::string> refused;  // With SMT on, where the CPU has it.
  std::vector<std::uint32_t> midrs = {0};
  double slots = 0;
};

constexpr const char* kIntels = "metrics/intel-perfmon";
constexpr const char* kLinuxs = "metrics/linux-pmu-events";

std::set<std::string> RefusedOnXeons(std::set<std::string> more) {
  more.insert({"llc_code_read_mpi_demand_plus_prefetch", "llc_data_read_mpi_demand_plus_prefetch"});
  return more;
}

const std::vector<MetricFile> kFiles = {
    {"IntelsSkylake", "skylake-sp", kIntels, "SKX", 260,
     RefusedOnXeons({"Info_System_Power", "Info_System_Time"})},
    {"IntelsIceLake", "icelake-sp", kIntels, "ICX", 282,
     RefusedOnXeons({"Info_System_Power", "Info_System_Time", "Info_Thread_Slots_Utilization"})},
    {"IntelsSapphire", "sapphirerapids", kIntels, "SPR", 308,
     RefusedOnXeons({"Info_System_Power", "Info_System_Time", "Info_Thread_Slots_Utilization"})},
    {"IntelsGranite", "graniterapids", kIntels, "GNR", 315,
     RefusedOnXeons({"Info_Memory_TLB_Load_STLB_Miss_Ret", "Info_Memory_TLB_Store_STLB_Miss_Ret",
                     "Info_System_Power", "Info_System_Time", "Info_Thread_Slots_Utilization"})},
    {"LinuxsSkylake", "skylake-sp", kLinuxs, "x86/skylakex", 263, RefusedOnXeons({})},
    {"LinuxsSapphire", "sapphirerapids", kLinuxs, "x86/sapphirerapids", 297,
     RefusedOnXeons({"tma_pmm_bound", "tma_info_system_mem_pmm_read_latency",
                     "tma_info_system_pmm_read_bw", "tma_info_system_pmm_write_bw"})},
    {"Zen4", "zen4", kLinuxs, "x86/amdzen4", 73},
    {"Zen5", "zen5", kLinuxs, "x86/amdzen5", 63},
    {"NeoverseN1", "neoverse-n1", kLinuxs, "arm64/arm/neoverse-n1", 31},
    {"NeoverseN2",
     "neoverse-n2",
     kLinuxs,
     "arm64/arm/neoverse-n2-v2",
     45,
     {},
     {0x410fd490, 0x410fd492, 0x410fd493, 0x411fd490},
     5},
    {"NeoverseV2", "neoverse-v2", kLinuxs, "arm64/arm/neoverse-n2-v2", 45, {}, {0x410fd4f0}, 8}};

// From the vendor's value to the base unit, which the imported name must end in.
double FactorFor(const nlohmann::json& metric, const std::string& name) {
  static const std::vector<std::tuple<const char*, double, const char*>> kUnits = {
      {"(percent|%).*", 0.01, "_ratio"},
      {"MB/s(ec)?", 1e6, "_bytes_per_second"},
      {"GB/sec", 1e9, "_bytes_per_second"},
      {"GHz", 1e9, "_hertz"},
      {"ns", 1e-9, "_seconds"},
      {"MiB", 1 << 20, "_bytes"},
      {"Bytes", 1, "_bytes"},
      {"per second", 1, "_per_second"}};
  double scale = 1;
  std::string unit = metric.value("UnitOfMeasure", "");
  RE2::FullMatch(metric.value("ScaleUnit", ""), R"(([\d.]+(?:e-?\d)?)(.*))", &scale, &unit);
  // The files give these no unit. Theirs were read from their formulas and descriptions.
  static const std::vector<std::pair<const char*, const char*>> kUnitless = {
      {".*(bottleneck_|botlnk_).*|power_(channel_ppd|self_refresh)", "percent"},
      {".*upi_data_transmit_bw", "MB/sec"},
      {".*_bw(_use|_2t)?", "GB/sec"},
      {".*core_freq(uency)?", "GHz"},
      {".*info_system_mem_.*latency", "ns"}};
  for (const auto& [pattern, told] : kUnitless) {
    if (unit.empty() &&
        RE2::FullMatch(metric.value("MetricName", ""), std::string("(?i)") + pattern))
      unit = told;
  }
  for (const auto& [pattern, factor, suffix] : kUnits) {
    if (!RE2::FullMatch(unit, pattern)) continue;
    EXPECT_TRUE(name.ends_with(suffix)) << name;
    return scale * factor;
  }
  return scale;
}

class EveryMetric : public testing::TestWithParam<MetricFile> {
 protected:
  // In bundles of a few dozen, so that terms are shared. Each bundle is for one level.
  std::vector<std::shared_ptr<const Bundle>> ImportAll() {
    const std::vector<ImportCpu> cpus =
        testing_support::ImportCpusOf(GetParam().cpu, GetParam().tables);
    Importer importer(cpus, /*allows_smt=*/true);
    Translator translator(cpus[0], cpus[0].MayHaveSmt(), 0);
    std::map<Translation::Level, std::vector<std::vector<std::string>>> batches;
    std::set<std::string> refused;
    for (const VendorMetric& metric : cpus[0].table.metrics) {
      const Translation& translation = translator.Translate(metric);
      if (!translation.Refusal().empty()) {
        const absl::StatusOr<ImportedBundle> alone = importer.Import({metric.name});
        EXPECT_THAT(alone.ok() ? alone->left_out.at(0) : std::string(alone.status().message()),
                    testing::ContainsRegex(metric.name + " cannot be imported for .*: it .{20}"));
        refused.insert(metric.name);
        continue;
      }
      auto& of_level = batches[translation.level];
      if (of_level.empty() || of_level.back().size() == 48) of_level.emplace_back();
      of_level.back().push_back(metric.name);
    }
    EXPECT_EQ(refused, GetParam().refused);
    std::vector<std::shared_ptr<const Bundle>> bundles;
    for (const auto& [level, of_level] : batches) {
      for (const std::vector<std::string>& names : of_level) {
        texts.push_back(importer.Import(names).value().text);
        bundles.push_back(testing_support::ParseImported(texts.back()));
        EXPECT_THAT(bundles.back()->warnings, testing::IsEmpty());
      }
    }
    return bundles;
  }

  // Adds the names of the metrics that had a value.
  static void Compare(const BundlePlan& plan, const OracleHost& host,
                      testing_support::VendorOracle& oracle, std::set<std::string>& valued) {
    const auto evaluate = [&](double seconds) {
      NamedValues inputs = {{"seconds", seconds},
                            {"host.tsc_hertz", OracleHost::kTscHertz},
                            {"host.cores_per_socket", OracleHost::kCores},
                            {"host.cpus", OracleHost::kCores * (host.has_smt ? 2 : 1)}};
      for (const PlannedCounter& counter : plan.counters) {
        const Counter& definition = plan.Definition(counter);
        const pmu::Event& event = counter.event;
        OracleEvent seen{event.source, event.code[0], event.code[1],
                         " uk"[static_cast<int>(event.modes)]};
        if (event.kind == pmu::Source::Kind::kCore)
          seen.source = event.IsGeneric() ? "generic" : "cpu";
        if (absl::StrContains(event.name, "_0/")) seen.source += "_0";
        inputs[definition.name] = seconds * host.count(seen);
        inputs[UnitsInputOf(definition.name)] = OracleHost::kUnits;
      }
      return MetricEvaluator(plan).Evaluate(inputs);
    };
    const std::vector<double> values = evaluate(1);
    const std::vector<double> longer = evaluate(4);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Metric& metric = *plan.metrics[i].metric;
      const std::string name = testing_support::VendorsNameOf(metric);
      const double expected =
          oracle.Value(name, host) * FactorFor(oracle.metrics().at(name), metric.name);
      const auto is_near = [](double value) {
        return testing::NanSensitiveDoubleNear(
            value, std::isnan(value) ? 0 : 1e-9 * std::abs(value) + 1e-18);
      };
      EXPECT_THAT(values[i], is_near(expected)) << name;
      // A longer window with the same rates must not change a share, a rate or a latency.
      const double growth = absl::StrContains(metric.help, "grows with the window") ? 4 : 1;
      EXPECT_THAT(longer[i], is_near(growth * values[i])) << name;
      if (std::isfinite(expected) && expected != 0) valued.insert(name);
    }
  }

  // Each counts on the fake kernel, and promtool accepts what the daemon then serves.
  void ExpectToCountAndPassPromtool(
      const std::vector<std::shared_ptr<const Bundle>>& bundles) const {
    testing_support::Rig rig(
        testing_support::TreeOf(*testing_support::Shipped().catalog->FindModel(GetParam().cpu)));
    rig.dir.Write("proc/cpuinfo",
                  "bogomips : 4000\n" + pmu::ReadFile(rig.dir / "proc/cpuinfo").value());
    rig.kernel.per_tick = [](const auto& event) { return 1000 + event.config % 997; };
    for (std::size_t i = 0; i < bundles.size(); ++i) {
      rig.AddBundle("imported", texts[i]);
      const char* selector = bundles[i]->scopes[0] == Scope::kUncore ? "uncore: all" : "cpus: 0";
      rig.Configure(absl::StrCat("targets: {t: {", selector, ", bundles: imported}}"));
      const testing_support::Scrape scrape = rig.After(0.1);
      EXPECT_EQ(scrape.Status("t", "imported"), "ok") << rig.Message("t", "imported");
      EXPECT_GT(scrape.samples().size(), bundles[i]->metrics.size());
      const testing_support::Finished lint = testing_support::RunToEnd(
          {"sh", "-c", "promtool check metrics <" + rig.dir.Write("metrics", scrape.text())});
      EXPECT_EQ(lint.status, 0) << lint.err;
    }
  }

  std::vector<std::string> texts;
};

TEST_P(EveryMetric, IsRefusedWithAReasonOrGivesTheVendorsValue) {
  SKIP_WITHOUT_TEST_DATA("metrics");
  const MetricFile& file = GetParam();
  testing_support::VendorOracle oracle(TestData(absl::StrCat(file.tables, "/", file.folder)));
  ASSERT_EQ(oracle.metrics().size(), file.metrics);
  const std::vector<std::shared_ptr<const Bundle>> bundles = ImportAll();
  std::set<std::string> valued;
  for (const bool allows_smt : {true, false}) {
    for (const std::uint32_t midr : file.midrs) {
      pmu::Machine machine =
          pmu::MachineFromCatalog(*testing_support::Shipped().catalog, {}, file.cpu, allows_smt)
              .value();
      if (midr != 0)
        machine.cores[0].name.stepping = static_cast<int>(pmu::FromMidr(midr).stepping);
      OracleHost host{machine.cores[0].name.has_smt, midr, file.slots};
      std::vector<std::shared_ptr<const BundlePlan>> plans;
      for (const auto& bundle : bundles) {
        GroupTester unused(pmu::RealKernel());
        const Feasibility checked =
            CheckBundleAlone(bundle, {std::make_shared<pmu::Machine>(machine)}, unused);
        EXPECT_EQ(pmu::StatusName(checked.status), "ok") << checked.message;
        plans.insert(plans.end(), checked.plans.begin(), checked.plans.end());
      }
      for (int seed = 0; seed < 3; ++seed) {
        SCOPED_TRACE(absl::StrCat("seed ", seed, host.has_smt ? " with SMT" : ""));
        std::mt19937 random(seed);
        std::map<OracleEvent, double> counts;
        host.count = [&](const OracleEvent& event) {
          return counts
              .try_emplace(event, std::exp(std::uniform_real_distribution(17.0, 21.0)(random)))
              .first->second;
        };
        oracle.ForgetValues();
        for (const auto& plan : plans) Compare(*plan, host, oracle, valued);
      }
    }
  }
  std::set<std::string> imported;
  for (const auto& bundle : bundles) {
    for (const Metric& metric : bundle->metrics)
      imported.insert(testing_support::VendorsNameOf(metric));
  }
  for (const auto& [name, entry] : oracle.metrics())
    EXPECT_NE(imported.contains(name), file.refused.contains(name)) << name;
  // Some metrics are held to zero by their formulas for most counts, which would prove little.
  EXPECT_GE(valued.size(), imported.size() * 97 / 100);
  ExpectToCountAndPassPromtool(bundles);
}

INSTANTIATE_TEST_SUITE_P(Files, EveryMetric, testing::ValuesIn(kFiles),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace exporter
