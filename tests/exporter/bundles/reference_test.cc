#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "pmu/workloads/workload.h"
#include "tests/support/scrape.h"
#include "tests/support/shipped.h"

// The two reference pages are made from the bundle files. PMU_EXPORTER_UPDATE_GOLDEN=1 writes them.
namespace exporter {
namespace {

using testing_support::FeasibilityOn;
using testing_support::Shipped;
using testing_support::ShippedBundles;

constexpr const char* kMadeBy =
    "<!-- Made from config/ by tests/exporter/bundles/reference_test.cc. -->\n\n";

std::string Availability(const Feasibility& feasibility) {
  if (feasibility.status == pmu::BundleStatus::kPartial) return "P";
  if (!pmu::Counts(feasibility.status)) return "";
  std::set<const Metric*> metrics;
  for (const auto& plan : feasibility.plans) {
    for (const PlannedMetric& planned : plan->metrics) metrics.insert(planned.metric);
  }
  return metrics.size() == feasibility.plans[0]->bundle->metrics.size() ? "all" : "some";
}

// What the tests hold each bundle against on each CPU, from the files that drive them.
class Grounds {
 public:
  Grounds() {
    const Node::Pointer recordings =
        testing_support::ReadTestYaml("exporter/bundles/recordings.yaml");
    for (const auto& [name, use] : recordings->entries) {
      if (use->Find("checks") == nullptr) continue;
      for (const Node::Pointer& check : use->Find("checks")->items)
        recorded_[check->Find("bundle")->text].insert(use->Find("cpu")->text);
    }
    const Node::Pointer vendors =
        testing_support::ReadTestYaml("exporter/bundles/vendor_metrics.yaml");
    for (const Node::Pointer& entry : vendors->Find("comparisons")->items) {
      for (const auto& [bundle, metrics] : entry->Find("bundles")->entries) {
        const auto is_equal = [](const Node::Entry& pair) {
          return pair.value->kind == Node::Kind::kScalar;
        };
        if (std::ranges::any_of(metrics->entries, is_equal))
          compared_[bundle->text].insert(entry->Find("cpu")->text);
      }
    }
  }

  std::string For(const Bundle& bundle, const std::string& cpu, const BundlePlan& plan) {
    if (plan.parts.empty())
      return plan.counters[0].event.source == "dataplane" ? "dataplane" : "kernel";
    if (plan.counters[0].event.source == "software" ||
        plan.counters[0].event.source == "tracepoint")
      return "kernel";
    if (recorded_[bundle.name].contains(cpu)) return "recording";
    if (compared_[bundle.name].contains(cpu)) return "formula";
    const auto is_alike = [&](const std::string& other) {
      const pmu::CoreName ours = CoreOf(cpu);
      const pmu::CoreName theirs = CoreOf(other);
      return ours.vendor == theirs.vendor && bundle.VariantFor(ours) == bundle.VariantFor(theirs);
    };
    if (std::ranges::any_of(recorded_[bundle.name], is_alike)) return "(recording)";
    return std::ranges::any_of(compared_[bundle.name], is_alike) ? "(formula)" : "codes";
  }

 private:
  static pmu::CoreName CoreOf(const std::string& cpu) {
    return pmu::MachineFromCatalog(*Shipped().catalog, {}, cpu).value().cores[0].name;
  }

  std::map<std::string, std::set<std::string>> recorded_;  // The CPUs of each bundle.
  std::map<std::string, std::set<std::string>> compared_;
};

std::string TableOf(std::span<const std::string> cpus, Grounds& grounds) {
  std::string table = absl::StrCat("\n| Bundle | ", absl::StrJoin(cpus, " | "), " |\n|");
  for (std::size_t i = 0; i <= cpus.size(); ++i) table += "---|";
  for (const auto& bundle : ShippedBundles()) {
    absl::StrAppend(&table, "\n| `", bundle->name, "` |");
    for (const std::string& cpu : cpus) {
      const Feasibility feasibility = FeasibilityOn(bundle, cpu);
      if (pmu::Counts(feasibility.status))
        absl::StrAppend(&table, " ", Availability(feasibility), ", ",
                        grounds.For(*bundle, cpu, *feasibility.plans[0]));
      table += " |";
    }
  }
  return table + "\n";
}

TEST(Reference, TheTableOfBundlesByCpuIsCurrent) {
  std::string page = absl::StrCat(
      "# Bundles by CPU\n\n", kMadeBy,
      R"md(**No hardware bundle has been counted on real silicon.** [`pmu_exporter selftest`](selftest.md) checks the bundles
on your own machine. This much ran on Linux's real drivers, in [emulated machines](development.md#the-emulated-machines):

| CPUs | What ran |
|---|---|
| Each Intel and AMD CPU of [machines.txt](../tests/guest/x86/machines.txt), from Haswell to Granite Rapids and from Zen 2 to Zen 5 | Each bundle of a core's events that has a cell below, on a thread, with the NMI watchdog on and with SMT on in the servers that have it. Counters and metrics agree within 1% with `perf stat` and `perf stat -M` 6.12, where `perf` has them. Top-down and stall shares may differ by 0.3 points |
| Cascade Lake, Sapphire Rapids, Alder Lake, Zen 4 and a Neoverse N1 | Instructions and cycles in loops of known length, on CPUs, threads, processes, cgroups and regions; Zen 4 and the N1 have all five. On the N1 no other event ran |
| None | The bundles of uncore units, energy and idle states |

The emulators count instructions exactly, and make up every other event from them. So they show that the driver takes
each group and programs the code that `perf` would, but not what a real core counts for that code.

Each cell has two parts. The first says how many of the bundle's metrics the CPU gives: `all`, `some`, or `P` if only
its performance cores give any. An empty cell means that the bundle does not count on that CPU. To list the metrics, run
`pmu_exporter show bundle NAME --cpu CPU`. The second part says what the bundle was checked against for that CPU:

| Word | The bundle was checked against |
|---|---|
| kernel | Real kernels, since it counts software events, tracepoints or the scheduler's times |
| dataplane | Real VPP, DPDK and Open vSwitch, since it counts their events |
| recording | Counts that someone published from that CPU, with the figures that `perf` or LIKWID computed from them. Shares agree within one percentage point |
| formula | The vendor's own formula, on generated counts. The bundle and the vendor's formula give equal values |
| (recording), (formula) | A recording or formula for another CPU that uses the same variant of the bundle. For this CPU, only the event codes were checked |
| codes | Event codes alone: the vendor's table where there is one, and otherwise the kernel's source |

A recording or formula covers only some of a bundle's metrics, and on a hybrid CPU only the performance cores.
[recordings.yaml](../tests/exporter/bundles/recordings.yaml) and
[vendor_metrics.yaml](../tests/exporter/bundles/vendor_metrics.yaml) list the metrics that are covered, and the recordings
that cannot be used.
Where a recording does not name its CPU, the CPU was inferred from the recording's events and is model-labelled.

A CPU that has no column in the vendors' sections below gets `inst-and-clock`, `branch-mispred` and the software
bundles. It also gets `frequency`, `energy` and `c-states` if its kernel offers their events.

Four such CPUs get more bundles. Their event codes were taken from the kernel's source and Arm's tables, and no test
checks them. Neither source has a table for the Kunpeng 920, so its bundles rely on the events that the core itself declares.

| CPU | Also gets |
|---|---|
| `sandybridge-ep`, `ivybridge-ep` | `memory-bandwidth` |
| `cortex`, `kunpeng-920` | `cache-hierarchy`, `instruction-cache`, `stalls` and `tlb`, as far as the core says that it has their events. A Cortex-A53 or A72 has no events for stalls, page walks, last-level misses or retired branches |

To use another bundle on such a CPU, copy the bundle's file into a folder that is listed in `bundle_dirs`. Add a variant
for your vendor, with the events of the most similar CPU, and then run `selftest` on the bundle.
)md");
  Grounds grounds;
  for (const pmu::Vendor& vendor : Shipped().catalog->vendors) {
    std::vector<std::string> cpus;
    for (const pmu::CpuModel& model : testing_support::ModelsWithTables()) {
      if (Shipped().catalog->VendorOf(model.example) == &vendor) cpus.push_back(model.name);
    }
    absl::StrAppend(&page, "\n## ", vendor.name, "\n");
    constexpr std::size_t kColumns = 6;
    for (std::size_t first = 0; first < cpus.size(); first += kColumns)
      page +=
          TableOf(std::span(cpus).subspan(first, std::min(kColumns, cpus.size() - first)), grounds);
  }
  testing_support::ExpectGolden("../../docs/bundles-by-cpu.md", page);
}

TEST(Reference, TheListOfMetricsIsCurrent) {
  std::string page =
      absl::StrCat("# Metrics of the shipped bundles\n\n", kMadeBy,
                   "In `/metrics`, each name below has the prefix `pmu_<scope>_`. For example, "
                   "`ipc` on a target of CPUs is\n`pmu_cpu_ipc`. [Metrics](metrics.md) describes "
                   "the labels and the other metric families.\n");
  for (const auto& bundle : ShippedBundles()) {
    std::vector<std::string> scopes;
    for (const Scope scope : bundle->scopes) scopes.push_back(ScopeName(scope));
    absl::StrAppend(&page, "\n## ", bundle->name, "\n\n", bundle->description,
                    " Scopes: ", absl::StrJoin(scopes, ", "), ".\n\n", bundle->footer,
                    "\n\n| Name | Meaning |\n|---|---|\n");
    for (const Counter& counter : bundle->counters) {
      absl::StrAppend(&page, "| `", counter.name, "_total` | ", counter.help, " |\n");
    }
    for (auto metric = bundle->metrics.begin(); metric != bundle->metrics.end();) {
      const Metric& first = *metric;
      std::vector<std::string> values;
      for (; metric != bundle->metrics.end() && metric->name == first.name; ++metric) {
        values.push_back(metric->label_value);
      }
      absl::StrAppend(&page, "| `", first.name, "` | ", first.help,
                      first.label.empty() ? absl::StrCat(" `", first.formula.text, "`")
                                          : absl::StrCat(" `", first.label,
                                                         "`: ", absl::StrJoin(values, ", "), "."),
                      " |\n");
    }
  }
  testing_support::ExpectGolden("../../docs/bundle-metrics.md", page);
}

TEST(Reference, TheSelftestsPageListsEachWorkload) {
  const std::string page = pmu::ReadFile(PMU_SOURCE_DIR "/docs/selftest.md").value();
  for (const pmu::WorkloadKind& kind : pmu::WorkloadKinds())
    EXPECT_NE(page.find(absl::StrCat("| `", kind.name, "` | ", kind.step, " |")), std::string::npos)
        << kind.name;
}

}  // namespace
}  // namespace exporter
