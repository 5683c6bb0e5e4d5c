#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "exporter/base/json.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/import/counter_need.h"
#include "exporter/import/tables/metric_search.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace exporter {
namespace {

// The metrics of one kind of core that some patterns find, with the children of those in the tree.
class MetricListing {
 public:
  MetricListing(const ImportCpu& cpu, bool allows_smt)
      : cpu_(cpu), translator_(cpu, allows_smt && cpu.MayHaveSmt(), cpu.core().id.stepping) {}

  // Returns whether it finds any. A metric's whole name finds that metric alone.
  bool Add(const std::string& pattern) {
    const VendorMetric* named = pattern.find_first_of("*?[") == std::string::npos
                                    ? FindMetric(cpu_.table, pattern)
                                    : nullptr;
    const std::vector<const VendorMetric*> found =
        named != nullptr ? std::vector{named} : SearchMetrics(cpu_.table, pattern);
    found_.insert(found.begin(), found.end());
    if (named != nullptr) named_.push_back(named);
    return !found.empty();
  }

  void AddTo(Json& list) {
    for (const VendorMetric* metric : Rows()) list.push_back(Describe(*metric));
  }

  void Print(const Style& style) {
    if (found_.empty()) return;
    constexpr std::size_t kWidth = 70;
    TextTable table({{"Metric on " + cpu_.Name()},
                     {"Level", true},
                     {"Events", true},
                     {"Counters", true},
                     {""},
                     {"Description"}});
    for (const VendorMetric* metric : Rows()) {
      const Json row = Describe(*metric);
      const bool is_refused = !row["refusal"].is_null();
      std::string description = FirstSentence(metric->description);
      if (description.size() > kWidth)
        description = description.substr(0, description.rfind(' ', kWidth)) + "...";
      const std::string indent(2 * static_cast<std::size_t>(std::max(metric->level - 1, 0)), ' ');
      table.Add({indent + metric->name, metric->level > 0 ? absl::StrCat(metric->level) : "-",
                 is_refused ? "-" : row["events"].dump(), is_refused ? "-" : row["counters"].dump(),
                 is_refused     ? "refused"
                 : row["split"] ? "split"
                                : "",
                 description},
                found_.contains(metric) ? Style::Tone::kPlain : Style::Tone::kFaint);
    }
    std::cout << table.Render(style);
    for (const VendorMetric* metric : named_) PrintDetails(Describe(*metric), style);
  }

 private:
  // In the order of the tree.
  std::vector<const VendorMetric*> Rows() const {
    std::set<const VendorMetric*> rows = found_;
    for (const VendorMetric* metric : found_) {
      for (const VendorMetric* child : cpu_.table.ChildrenOf(*metric)) rows.insert(child);
    }
    return {rows.begin(), rows.end()};
  }

  Json Describe(const VendorMetric& metric) {
    const Translation& translation = translator_.Translate(metric);
    const CounterNeed need = NeedOf(translation.counters, translator_);
    const std::string refusal = translation.Refusal();
    const std::vector children = pmu::Mapped(cpu_.table.ChildrenOf(metric), &VendorMetric::name);
    return {{"name", metric.name},
            {"perf_name", metric.perf_name},
            {"imported_name", NameWithUnit(metric, translation.unit)},
            {"cpu", cpu_.Name()},
            {"level", metric.level},
            {"parent", metric.parent},
            {"children", children},
            {"groups", metric.groups},
            {"description", metric.description},
            {"events", need.events},
            {"counters", need.counters},
            {"split", !need.fits},
            {"caveats", translation.caveats},
            {"refusal", refusal.empty() ? Json() : Json(refusal)}};
  }

  static void PrintDetails(const Json& metric, const Style& style) {
    const auto print = [&](const char* heading, const Json& value) {
      const std::string text = value.is_string()
                                   ? value.get<std::string>()
                                   : absl::StrJoin(value.get<std::vector<std::string>>(), " ");
      if (!text.empty()) std::cout << style.Paragraph(heading + text, 2);
    };
    std::cout << "\n" << style.Paragraph(TextIn(metric, "name"), 0, Style::Tone::kHeading);
    print("", metric["description"]);
    print("", metric["caveats"]);
    print("Parent: ", metric["parent"]);
    print("Groups: ", metric["groups"]);
    print(metric["refusal"].is_null() ? "Imported as: " : "It cannot be imported: ",
          metric[metric["refusal"].is_null() ? "imported_name" : "refusal"]);
    print("For the next level: pmu_exporter import ", metric["children"]);
  }

  const ImportCpu& cpu_;
  Translator translator_;
  std::set<const VendorMetric*> found_;
  std::vector<const VendorMetric*> named_;
};

}  // namespace

ExitStatus RunShowMetric(const Options& options) {
  PMU_ASSIGN_OR_RETURN(const auto cpus,
                       LoadImportCpus(options, options.cpu.empty() ? std::vector<std::string>{}
                                                                   : std::vector{options.cpu}));
  const std::vector<std::string> patterns =
      options.names.empty() ? std::vector<std::string>{"*"} : options.names;
  std::set<std::string> unmatched(patterns.begin(), patterns.end());
  Json list = Json::array();
  for (const ImportCpu& cpu : cpus) {
    MetricListing listing(cpu, !options.no_smt);
    for (const std::string& pattern : patterns) {
      if (listing.Add(pattern)) unmatched.erase(pattern);
    }
    options.json ? listing.AddTo(list) : listing.Print(Style::OfStandardOutput());
  }
  if (options.json) std::cout << JsonText(list, 2);
  for (const std::string& pattern : unmatched) {
    Fail(pmu::NotFound("no metric on ", cpus.front().Name(), " matches ", pmu::Quoted(pattern),
                       pmu::DidYouMean(pattern, MetricNames(cpus.front().table))));
  }
  return unmatched.empty() ? 0 : 1;
}

}  // namespace exporter
