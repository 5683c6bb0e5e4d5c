#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "exporter/base/json.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/cli/text_table.h"
#include "exporter/plan/feasibility.h"
#include "exporter/selftest/judgement.h"
#include "pmu/base/text.h"
#include "pmu/events/event_listing.h"

namespace exporter {
namespace {

void AddPlan(const pmu::Machine& machine, const BundlePlan& plan, Json& described) {
  const auto add_once = [&](const char* key, const Json& item) {
    if (!pmu::Contains(described[key], item)) described[key].push_back(item);
  };
  for (const PlannedCounter& counter : plan.counters) {
    const pmu::Event& event = counter.event;
    const pmu::Source* unit = machine.FindSource(event.source);
    const std::string source = unit != nullptr ? std::string(unit->Family()) : event.source;
    add_once("sources", source);
    add_once("counters", {{"name", plan.Definition(counter).name},
                          {"event", event.name},
                          {"pmu", source},
                          {"config", HexText(event.code[0])},
                          {"config1", HexText(event.code[1])},
                          {"code", pmu::DescribeEvent(machine, event)},
                          {"optional", plan.Definition(counter).optional},
                          {"help", plan.Definition(counter).help}});
  }
  for (const PlannedMetric& planned : plan.metrics) {
    std::set<std::string> inputs;
    AddInputs(planned.metric->formula, plan.terms, inputs);
    for (const auto& [name, formula] : plan.terms) {
      if (!inputs.contains(name)) continue;
      add_once("terms", {{"name", name}, {"formula", formula.text}, {"core_type", plan.core_type}});
    }
  }
  for (const PlannedCategory& planned : plan.categories) {
    if (!plan.MetricOf(planned)) continue;
    add_once("categories", {{"name", planned.category->name},
                            {"parent", planned.category->parent},
                            {"threshold", planned.threshold},
                            {"threshold_by", planned.threshold_by}});
  }
  for (const PlanNote& note : plan.notes) add_once("notes", std::string(note.reason.message()));
}

std::string ExpectationOf(const Check& check) {
  if (check.equals)
    return absl::StrCat(check.equals->text, " within ", check.tolerance_percent, "%");
  std::vector<std::string> bounds;
  if (check.least) bounds.push_back("at least " + check.least->text);
  if (check.most) bounds.push_back("at most " + check.most->text);
  return pmu::JoinWords(bounds);
}

// As in `selftest`, a kind of core takes the first check of each name whose condition it meets, and
// skips it if the bundle counts there without a counter that the check needs.
void AddChecks(const Bundle& bundle, const Feasibility& feasibility, const pmu::Core& core,
               Json& described) {
  std::set<std::string> taken;
  for (const Check& check : bundle.checks) {
    if (!check.condition.HoldsFor(core.name) || taken.contains(check.name)) continue;
    taken.insert(check.name);
    const auto lacks_counter = [&](const auto& plan) {
      return plan->problem.ok() && plan->core_type == core.core_type &&
             !CheckFormulas(check, *plan).AreComputable();
    };
    if (std::ranges::any_of(feasibility.plans, lacks_counter)) continue;
    described["checks"].push_back({{"name", check.name},
                                   {"core_type", core.core_type},
                                   {"workload", check.workload},
                                   {"control", check.control},
                                   {"formula", check.value.text},
                                   {"expected", ExpectationOf(check)}});
  }
}

Json DescribeBundle(const std::shared_ptr<const Bundle>& bundle, const Host& host,
                    GroupTester& tester) {
  const Feasibility feasibility = CheckBundleAlone(bundle, host, tester);
  const std::vector scopes = pmu::Mapped(bundle->scopes, ScopeName);
  Json described = {
      {"name", bundle->name},
      {"description", bundle->description},
      {"scopes", scopes.empty() ? ScopeNames() : scopes},
      {"requires", bundle->condition.Describe()},
      {"modes", bundle->modes == pmu::Modes::kBoth
                    ? Json{"user", "kernel"}
                    : Json::array({bundle->modes == pmu::Modes::kUser ? "user" : "kernel"})},
      {"split", bundle->may_split},
      {"sum", bundle->sums_sockets ? "socket" : ""},
      {"status", pmu::StatusName(feasibility.status)},
      {"message", feasibility.message}};
  for (const char* key :
       {"sources", "counters", "terms", "metrics", "bounds", "categories", "checks", "notes"})
    described[key] = Json::array();
  std::set<const Metric*> computed;
  for (const auto& plan : feasibility.plans) {
    AddPlan(*host.machine, *plan, described);
    for (const PlannedMetric& planned : plan->metrics) computed.insert(planned.metric);
  }
  for (const Metric& metric : bundle->metrics) {
    // A bundle that cannot count here shows all of its metrics, which are still worth seeing.
    if (pmu::Counts(feasibility.status) && !computed.contains(&metric)) continue;
    described["metrics"].push_back({{"name", metric.name},
                                    {"label", metric.label},
                                    {"label_value", metric.label_value},
                                    {"formula", metric.formula.text},
                                    {"help", metric.help}});
  }
  for (const auto& [sentence, formula] : bundle->bounds)
    described["bounds"].push_back({{"name", sentence}, {"formula", formula.text}});
  for (const pmu::Core& core : host.machine->cores)
    AddChecks(*bundle, feasibility, core, described);
  described["footer"] = bundle->footer;
  return described;
}

std::string Joined(const Json& words) {
  return absl::StrJoin(words.get<std::vector<std::string>>(), ",");
}

std::string NameWithCores(const Json& item) {
  const std::string cores = TextIn(item, "core_type");
  return TextIn(item, "name") + (cores.empty() ? "" : " (" + cores + ")");
}

std::string SettingsOf(const Json& bundle) {
  return absl::StrCat(
      "Scopes: ", Joined(bundle["scopes"]), "\nRequires: ", TextIn(bundle, "requires"),
      "\nModes: ", Joined(bundle["modes"]),
      bundle["split"] ? "\nSplit: spread over several groups where it does not fit in one" : "",
      bundle["sum"] == "socket" ? "\nSum: over each socket's units" : "");
}

TextTable TableOfChecks(const Json& bundle) {
  TextTable checks({{"Check"}, {"Workload"}, {"Formula"}, {"Expected"}});
  for (const Json& check : bundle["checks"]) {
    const std::string control = TextIn(check, "control");
    checks.Add({NameWithCores(check),
                TextIn(check, "workload") + (control.empty() ? "" : ", control " + control),
                check["formula"], check["expected"]});
  }
  return checks;
}

void PrintBundle(const Json& bundle, const Style& style) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  std::cout << style.Paragraph(
                   absl::StrCat(text(bundle["name"]), ": ", text(bundle["description"])), 0,
                   Style::Tone::kHeading)
            << style.Paragraph(SettingsOf(bundle), 2)
            << style.Paragraph(absl::StrCat("Status: ", text(bundle["status"]),
                                            text(bundle["message"]).empty() ? "" : ": ",
                                            text(bundle["message"])),
                               2);
  for (const Json& note : bundle["notes"]) std::cout << style.Paragraph(text(note), 2);
  TextTable counters({{"Counter"}, {"Event"}, {"Source"}, {"Code"}});
  for (const Json& one : bundle["counters"]) {
    counters.Add({text(one["name"]) + (one["optional"] ? " (optional)" : ""), one["event"],
                  one["pmu"], one["code"]});
  }
  TextTable terms({{"Term"}, {"Formula"}});
  for (const Json& term : bundle["terms"]) terms.Add({NameWithCores(term), term["formula"]});
  TextTable metrics({{"Metric"}, {"Formula"}});
  for (const Json& metric : bundle["metrics"]) {
    const std::string label =
        absl::StrCat("{", text(metric["label"]), "=\"", text(metric["label_value"]), "\"}");
    metrics.Add(
        {text(metric["name"]) + (text(metric["label"]).empty() ? "" : label), metric["formula"]});
  }
  TextTable bounds({{"Bound"}, {"Formula"}});
  for (const Json& bound : bundle["bounds"]) bounds.Add({bound["name"], bound["formula"]});
  TextTable categories({{"Category"}, {"Parent"}, {"Threshold", true}, {"By"}});
  for (const Json& one : bundle["categories"]) {
    categories.Add({one["name"], one["parent"],
                    absl::StrCat(100 * one["threshold"].get<double>(), "%"), one["threshold_by"]});
  }
  for (const TextTable& table :
       {counters, terms, metrics, bounds, categories, TableOfChecks(bundle)}) {
    if (!table.empty()) std::cout << "\n" << table.Render(style, 2);
  }
  if (!text(bundle["footer"]).empty())
    std::cout << "\n" << style.Paragraph(text(bundle["footer"]), 2);
  std::cout << "\n";
}

}  // namespace

ExitStatus RunShowBundle(const Options& options) {
  PMU_ASSIGN_OR_RETURN(CommandContext context, LoadCommandContext(options));
  BundleLibrary& library = context.config.library;
  GroupTester tester(pmu::RealKernel());
  Json list = Json::array();
  for (const std::string& name : options.names.empty() ? library.Names() : options.names) {
    PMU_ASSIGN_OR_RETURN(const auto bundle, FindBundleOrFile(library, name));
    list.push_back(DescribeBundle(bundle, context.host, tester));
  }
  const Style style = Style::OfStandardOutput();
  if (options.json) {
    std::cout << JsonText(list, 2);
  } else if (options.verbose || !options.names.empty()) {
    for (const Json& bundle : list) PrintBundle(bundle, style);
  } else {
    TextTable table({{"Name"}, {"Scopes"}, {"Source"}, {"Status"}, {"Description"}});
    for (const Json& bundle : list) {
      table.Add({bundle["name"], Joined(bundle["scopes"]),
                 bundle["sources"].empty() ? "-" : Joined(bundle["sources"]), bundle["status"],
                 bundle["description"]},
                bundle["status"] == "ok" ? Style::Tone::kPlain : Style::Tone::kFaint);
    }
    std::cout << table.Render(style);
  }
  return 0;
}

}  // namespace exporter
