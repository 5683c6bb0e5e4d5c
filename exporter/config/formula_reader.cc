#include "exporter/config/formula_reader.h"

#include "absl/strings/str_cat.h"
#include "exporter/config/names.h"
#include "pmu/base/text.h"

namespace exporter {

FormulaReader::FormulaReader(YamlReader& reader) : reader_(reader) {
  for (const auto& [name, value] : HostValues({}, {}, {})) inputs_.insert(name);
}

Formula FormulaReader::Read(const Node& node) {
  Formula formula;
  if (count_ > kMaxFormulas) return formula;
  if (++count_ > kMaxFormulas)
    reader_.Fail(node, "more than ", kMaxFormulas, " formulas; split the bundle");
  const std::string text = reader_.Text(&node);
  if (text.empty()) reader_.Fail(node, "no formula; write it like instructions / cycles");
  if (!reader_.status().ok()) return formula;
  if (const auto fault = ParseFormula(text, formula))
    reader_.FailAt(node, fault->offset, fault->message);
  for (const auto& [name, offset, is_in_branch] : formula.names) {
    if (inputs_.contains(name) || !reader_.status().ok()) continue;
    reader_.FailAt(node, offset,
                   absl::StrCat("unknown name ", pmu::Quoted(name), " in formula",
                                pmu::DidYouMean(name, {inputs_.begin(), inputs_.end()},
                                                "; add it under counters or terms")));
  }
  return formula;
}

std::optional<std::size_t> FindMetric(YamlReader& reader, const Node& name, const Node* label_value,
                                      const std::vector<Metric>& metrics) {
  const std::string wanted = reader.Text(&name);
  const std::string wanted_value = reader.Text(label_value);
  std::vector<std::string> label_values;
  for (std::size_t i = 0; i < metrics.size(); ++i) {
    if (metrics[i].name != wanted) continue;
    if (metrics[i].label_value == wanted_value) return i;
    label_values.push_back(metrics[i].label_value);
  }
  if (label_values.empty()) {
    reader.Fail(
        name, "unknown metric ", pmu::Quoted(wanted),
        pmu::DidYouMean(wanted, pmu::Mapped(metrics, &Metric::name), "; add it under metrics"));
  } else {
    reader.Fail(name, label_values[0].empty()
                          ? "this metric has no label; remove label_value"
                          : "this metric has a formula for each label value; set label_value to " +
                                pmu::Printable(pmu::JoinWords(label_values, "or")));
  }
  return std::nullopt;
}

}  // namespace exporter
