#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/exporter/manual/generated.h"
#include "tests/support/shipped.h"

// The pages of docs/reference/ that are made from the bundle files.
namespace exporter {
namespace {

using testing_support::FeasibilityOn;
using testing_support::Shipped;
using testing_support::ShippedBundles;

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

std::string BundlesByCpu(const std::string& /*name*/) {
  std::string page;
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
  return page;
}

std::string MetricsOfBundles(const std::string& /*name*/) {
  std::string page;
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
  return page;
}

TEST(Reference, TheTableOfBundlesByCpuIsCurrent) {
  testing_support::ExpectGenerated("bundles-by-cpu.md", BundlesByCpu);
}

TEST(Reference, TheListOfMetricsIsCurrent) {
  testing_support::ExpectGenerated("bundle-metrics.md", MetricsOfBundles);
}

}  // namespace
}  // namespace exporter
