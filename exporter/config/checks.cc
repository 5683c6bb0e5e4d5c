#include <algorithm>

#include "absl/strings/numbers.h"
#include "exporter/config/formula_reader.h"
#include "exporter/config/names.h"
#include "pmu/base/text.h"
#include "pmu/workloads/workload.h"

namespace exporter {
namespace {

class CheckParser {
 public:
  CheckParser(YamlReader& reader, FormulaReader& formulas, const std::vector<Metric>& metrics,
              const pmu::Catalog& catalog)
      : reader_(reader), formulas_(formulas), metrics_(metrics), catalog_(catalog) {}

  Check Parse(const std::string& name, const Node& node) {
    reader_.ExpectKeys(node, {"requires", "workload", "control", "formula", "metric", "label_value",
                              "equals", "tolerance", "min", "max", "known", "note"});
    Check check{.name = pmu::ValidUtf8(name),
                .condition = ReadRequires(reader_, node.Find("requires"), catalog_),
                .workload = ReadWorkload(reader_.Required(node, "workload", "multiplies")),
                .value = ReadValue(node),
                .note = reader_.Text(node.Find("note"))};
    if (const Node* control = node.Find("control")) check.control = ReadWorkload(*control);
    ReadBounds(node, check);
    return check;
  }

 private:
  std::string ReadWorkload(const Node& node) {
    std::vector<std::string> names;
    for (const pmu::WorkloadKind& kind : pmu::WorkloadKinds()) names.emplace_back(kind.name);
    return names[reader_.Choice(node, "workload", names)];
  }

  Formula ReadValue(const Node& check) {
    const Node* name = check.Find("metric");
    if (name == nullptr) return ReadOwnFormula(check);
    if (const Node* extra = check.Find("formula"))
      reader_.Fail(*extra, "a check takes a metric or a formula; remove one");
    const auto metric = FindMetric(reader_, *name, check.Find("label_value"), metrics_);
    return metric ? metrics_[*metric].formula : Formula();
  }

  Formula ReadOwnFormula(const Node& check) {
    if (const Node* extra = check.Find("label_value"))
      reader_.Fail(*extra, "label_value applies only to a check that has metric; remove it");
    const Node& node = reader_.Required(check, "formula", "instructions / workload.steps");
    Formula formula = ReadFormula(node, /*may_use_control=*/false);
    if (std::ranges::all_of(formula.names,
                            [](const Formula::Name& name) { return IsBuiltinInput(name.text); }))
      reader_.Fail(node, "this check uses no counter; name a counter in its formula");
    return formula;
  }

  Formula ReadFormula(const Node& node, bool may_use_control) {
    Formula formula = formulas_.Read(node);
    for (const Formula::Name& name : formula.names) {
      if (name.text == "control.value" && !may_use_control)
        reader_.FailAt(
            node, name.offset,
            "control.value can be used only in the bounds of a check that has the key control");
    }
    return formula;
  }

  void ReadBounds(const Node& node, Check& check) {
    const auto bound = [&](const char* key) -> std::optional<Formula> {
      if (node.Find(key) == nullptr) return std::nullopt;
      return ReadFormula(*node.Find(key), !check.control.empty());
    };
    check.equals = bound("equals");
    check.least = bound("min");
    check.most = bound("max");
    if (check.equals.has_value() == (check.least || check.most))
      reader_.Fail(node,
                   "a check needs either an exact value (equals) or bounds (min, max or both), but "
                   "not both kinds");
    double least = 0;
    double most = 0;
    if (check.least && absl::SimpleAtod(check.least->text, &least) && check.most &&
        absl::SimpleAtod(check.most->text, &most) && least > most)
      reader_.Fail(*node.Find("min"), "min is above max; swap them");
    const Node* known = node.Find("known");
    const bool is_only_least = known != nullptr && known->text == "min";
    if (is_only_least && !check.least)
      reader_.Fail(*known, "known: min applies only to a check that has the key min; add min");
    check.is_most_known = !is_only_least && reader_.Boolean(known, check.equals.has_value());
    check.is_least_known = is_only_least || check.is_most_known;
    const Node* tolerance = node.Find("tolerance");
    if (tolerance == nullptr) return;
    check.tolerance_percent = ParsePercent(reader_.Text(tolerance)).value_or(-1);
    if (!check.equals || !(check.tolerance_percent >= 0 && check.tolerance_percent <= 100)) {
      reader_.Fail(
          *tolerance,
          "tolerance applies only to a check that has equals, and takes a percentage like 2%");
    }
  }

  YamlReader& reader_;
  FormulaReader& formulas_;
  const std::vector<Metric>& metrics_;
  const pmu::Catalog& catalog_;
};

}  // namespace

std::vector<Check> ReadChecks(YamlReader& reader, FormulaReader& formulas, const Node* node,
                              const std::vector<Metric>& metrics, const pmu::Catalog& catalog) {
  for (const char* name : {"workload.steps", "workload.cpu_seconds", "workload.context_switches",
                           "workload.units", "control.value"})
    formulas.Declare(name);
  CheckParser parser(reader, formulas, metrics, catalog);
  std::vector<Check> checks;
  for (const auto& [key, value] : reader.Entries(node)) {
    for (const Node* alternative :
         value->kind == Node::Kind::kList ? reader.Items(value.get()) : std::vector{value.get()}) {
      if (!reader.NextPart()) return checks;
      checks.push_back(parser.Parse(key->text, *alternative));
    }
  }
  return checks;
}

}  // namespace exporter
