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

}  // namespace exporter
