#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "exporter/base/json.h"
#include "exporter/base/reasons.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/config/names.h"
#include "exporter/series/metric_evaluator.h"
#include "exporter/verdict/verdict.h"
#include "pmu/base/text.h"
#include "pmu/events/resolver.h"

namespace exporter {
namespace {

using pmu::Quoted;

absl::StatusOr<NamedValues> ParseInputs(const std::vector<std::string>& arguments,
                                        const Bundle& bundle) {
  std::vector<std::string> known = {"seconds", "packets", "calls"};
  for (const Counter& counter : bundle.counters) {
    known.push_back(counter.name);
    if (bundle.sums_sockets) known.push_back(UnitsInputOf(counter.name));
  }
  for (const auto& [name, value] : HostValues({}, {}, {})) known.push_back(name);
  NamedValues inputs;
  for (const std::string& argument : arguments) {
    const std::size_t sign = argument.find('=');
    const std::string name = argument.substr(0, sign);
    const std::string text = sign == std::string::npos ? "" : argument.substr(sign + 1);
    double value = 0;
    bool is_on = false;
    std::string fault;
    if (!pmu::Contains(known, name)) {
      fault = absl::StrCat("unknown name ", Quoted(name), pmu::DidYouMeanOneOf(name, known));
    } else if (name == "host.smt" && absl::SimpleAtob(text, &is_on)) {
      value = is_on ? 1 : 0;
    } else if (!absl::SimpleAtod(text, &value) || !std::isfinite(value) || value < 0) {
      fault = absl::StrCat("cannot read ", Quoted(argument), "; write it like ", name,
                           "=1200000 or ", name, "=1.2e6, with no sign and no separators");
    }
    if (fault.empty() && !inputs.emplace(name, value).second)
      fault = absl::StrCat(Quoted(name), " is given twice");
    if (!fault.empty()) return pmu::Invalid(fault);
  }
  return inputs;
}

// A plan with every counter that the bundle has on one kind of core, in any scope, and whether or
// not this machine could count it.
BundlePlan PlanOfFormulas(const std::shared_ptr<const Bundle>& bundle, const Host& host,
                          std::size_t kind) {
  const pmu::Core& core = host.machine->cores[kind];
  const PmuDomain domain{.core_kind = kind, .core_type = core.core_type};
  const TargetConfig target{
      .kind = UsualKindOf(bundle->scopes.empty() ? Scope::kCpu : bundle->scopes[0])};
  BundlePlan plan = MakePlan(bundle, domain, {host, target});
  if (plan.problem.status() == pmu::BundleStatus::kWrongCpu) return plan;
  plan.problem = {};
  plan.counters.clear();
  for (std::size_t i = 0; i < bundle->counters.size(); ++i) {
    const std::optional<WrittenEvent>& written =
        bundle->counters[i].EventIn(bundle->VariantFor(core.name));
    if (!written) continue;
    const absl::Status status = pmu::Resolver(*host.machine, core).Resolve(written->spec).status();
    if (Reason::Of(status).status() != pmu::BundleStatus::kWrongCpu) plan.counters.push_back({i});
  }
  plan.ChooseMetrics();
  return plan;
}

std::string WhyAbsent(const Metric& metric, const BundlePlan& plan, const NamedValues& given) {
  std::set<std::string> inputs;
  AddInputs(metric.formula, plan.terms, inputs);
  std::vector<std::string> lacking;
  for (const std::string& name : inputs) {
    const bool is_known = plan.host_values.contains(name) && !std::isnan(plan.host_values.at(name));
    if (!is_known && !given.contains(name) && !plan.terms.contains(name)) lacking.push_back(name);
  }
  return lacking.empty() ? "divides by zero" : "needs " + pmu::JoinWords(lacking);
}

class Evaluation {
 public:
  explicit Evaluation(NamedValues inputs) : inputs_(std::move(inputs)), unused_(inputs_) {}

  void Add(const BundlePlan& plan) {
    NamedValues given = inputs_;
    std::erase_if(given, [&](const auto& input) {
      return !IsBuiltinInput(input.first) &&
             std::ranges::none_of(plan.counters, [&](const PlannedCounter& counter) {
               return plan.Definition(counter).name == input.first;
             });
    });
    for (const auto& [name, value] : given) unused_.erase(name);
    MetricEvaluator evaluator(plan);
    const std::vector<double> values = evaluator.Evaluate(given);
    if (plan.bundle->HasChildrenOf("")) AddVerdict(plan, values, evaluator);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Metric& metric = *plan.metrics[i].metric;
      const std::string name = absl::StrCat(
          FullName(metric), plan.core_type.empty() ? "" : " on " + plan.core_type + " cores");
      if (std::isnan(values[i])) {
        const std::string* bound = evaluator.BrokenBound(i);
        table_.Add({name, "-",
                    bound != nullptr ? "impossible: breaks " + Quoted(*bound)
                                     : WhyAbsent(metric, plan, given)},
                   Style::Tone::kFaint);
        continue;
      }
      table_.Add({name, absl::StrFormat("%.6g", values[i]), ""});
      json_.push_back({{"name", metric.name},
                       {"label_value", metric.label_value},
                       {"core_type", plan.core_type},
                       {"value", values[i]}});
    }
  }

  void Print(bool as_json) const {
    for (const auto& [name, value] : unused_)
      std::cerr << name << " is ignored, as the bundle does not count it on this CPU\n";
    std::cout << (as_json ? JsonText(json_, 2)
                          : table_.Render(Style::OfStandardOutput()) + verdicts_);
  }

 private:
  // Without `seconds`, the counts are taken to be of a long enough run.
  void AddVerdict(const BundlePlan& plan, const std::vector<double>& values,
                  const MetricEvaluator& evaluator) {
    const double seconds = inputs_.contains("seconds") ? inputs_.at("seconds") : NAN;
    Evidence evidence{.why_no_tree = "The bundle has no category for this CPU."};
    for (const PlannedCategory& planned : plan.categories) {
      const std::optional<std::size_t> i = plan.MetricOf(planned);
      if (!i) continue;
      const bool is_impossible = evaluator.BrokenBound(*i) != nullptr;
      const char* const why =
          is_impossible ? "The counts are impossible." : "A share above has no value.";
      evidence.shares.push_back({&planned, values[*i], why, seconds, seconds});
    }
    const Verdict verdict = Judge(evidence);
    verdicts_ += Style().Paragraph(
        absl::StrCat(verdict.declined.empty() ? "Verdict" : "No verdict",
                     plan.core_type.empty() ? "" : " on " + plan.core_type + " cores", ": ",
                     verdict.declined.empty() ? verdict.Summary() : verdict.declined,
                     verdict.stopped.empty() ? "" : "\nNo deeper verdict: ", verdict.stopped));
  }

  std::string verdicts_;
  const NamedValues inputs_;
  NamedValues unused_;
  Json json_ = Json::array();
  TextTable table_{{{"Metric"}, {"Value", true}, {""}}};
};

ExitStatus RunEval(const Options& options) {
  PMU_ASSIGN_OR_RETURN(CommandContext context, LoadCommandContext(options));
  PMU_ASSIGN_OR_RETURN(const auto bundle, FindBundleOrFile(context.config.library, options.bundle));
  PMU_ASSIGN_OR_RETURN(const NamedValues inputs, ParseInputs(options.names, *bundle));
  Host& host = context.host;
  // SMT also chooses among the variants.
  if (inputs.contains("host.smt")) {
    auto machine = std::make_shared<pmu::Machine>(*host.machine);
    machine->cores[0].name.has_smt = inputs.at("host.smt") != 0;
    host.machine = std::move(machine);
  }
  Evaluation evaluation(inputs);
  Reason problem;
  bool has_plan = false;
  for (std::size_t kind = 0; kind < host.machine->cores.size(); ++kind) {
    const BundlePlan plan = PlanOfFormulas(bundle, host, kind);
    problem.Update(plan.problem);
    has_plan |= plan.problem.ok();
    if (plan.problem.ok()) evaluation.Add(plan);
  }
  if (!has_plan)
    return pmu::NotFound("wrong_cpu: ", problem.message(),
                         "\nChoose another CPU with --cpu. To say whether "
                         "SMT is on, add host.smt=0 or host.smt=1.");
  evaluation.Print(options.json);
  return 0;
}

}  // namespace

void AddEval(Parser& parser) {
  CLI::App& eval =
      parser.AddCommand(parser.program, "eval",
                        "Compute a bundle's metrics from counts that you supply, to try out its\n"
                        "formulas. Needs no PMU",
                        RunEval);
  eval.add_option("BUNDLE", parser.options.bundle,
                  "The name of a bundle, or the path of a bundle file")
      ->type_name("")
      ->required();
  parser.AddNames(eval, "COUNTS",
                  "The inputs, each as NAME=VALUE. NAME is one of the bundle's counters,\n"
                  "or seconds, packets, calls or host.NAME. For a counter, give its\n"
                  "increase with its scale already applied");
  parser.AddJson(eval);
  parser.AddConfigFile(eval);
  parser.AddCpu(eval);
  eval.footer("Example: pmu_exporter eval inst-and-clock instructions=9e9 cycles=4e9 packets=2e7");
}

}  // namespace exporter
