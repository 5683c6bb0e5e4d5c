#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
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

TEST(Reference, TheTableOfBundlesByCpuIsCurrent) {
  std::string page = absl::StrCat(
      "# Bundles by CPU\n\n", kMadeBy,
      "`all` and `some` say how many of the bundle's metrics the CPU gives, and `P` that only its\n"
      "performance cores give any. `pmu_exporter show bundle NAME --cpu CPU` lists them.\n\n"
      "**No bundle has been counted on real silicon.** Software events were counted on real "
      "kernels,\n"
      "and instructions and cycles on an emulated Neoverse N1. Every other core event, and so "
      "every\n"
      "Intel and AMD column, was only checked against the vendors' tables. Uncore, energy and\n"
      "frequency events were only checked against the kernel's source.\n");
  for (const pmu::Vendor& vendor : Shipped().catalog->vendors) {
    std::vector<std::string> cpus;
    for (const pmu::CpuModel& model : Shipped().catalog->models) {
      if (Shipped().catalog->VendorOf(model.example) == &vendor) cpus.push_back(model.name);
    }
    absl::StrAppend(&page, "\n## ", vendor.name, "\n\n| Bundle | ", absl::StrJoin(cpus, " | "),
                    " |\n|");
    for (std::size_t i = 0; i <= cpus.size(); ++i) page += "---|";
    for (const auto& bundle : ShippedBundles()) {
      absl::StrAppend(&page, "\n| `", bundle->name, "` |");
      for (const std::string& cpu : cpus) {
        absl::StrAppend(&page, " ", Availability(FeasibilityOn(bundle, cpu)), " |");
      }
    }
    page += "\n";
  }
  testing_support::ExpectGolden("../../docs/bundles-by-cpu.md", page);
}

TEST(Reference, TheListOfMetricsIsCurrent) {
  std::string page = absl::StrCat("# Metrics of the shipped bundles\n\n", kMadeBy,
                                  "Each name follows `pmu_<scope>_`. [metrics.md](metrics.md) has "
                                  "the labels and the other families.\n");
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

}  // namespace
}  // namespace exporter
