#include "exporter/discover/labels.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "pmu/base/text.h"

namespace exporter {

std::shared_ptr<const Labels> MakeLabels(Labels::Pairs pairs) {
  Labels labels{.pairs = std::move(pairs)};
  for (auto& [name, value] : labels.pairs) {
    value = pmu::ValidUtf8(value);
    labels.text += LabelText(name, value);
  }
  return std::make_shared<const Labels>(std::move(labels));
}

std::string Labels::ValueOf(absl::string_view name) const {
  for (const auto& [own, value] : pairs) {
    if (own == name) return value;
  }
  return "";
}

std::string LabelText(absl::string_view name, absl::string_view value) {
  if (value.empty()) return "";
  return absl::StrCat(
      ",", name, "=\"",
      absl::StrReplaceAll(pmu::ValidUtf8(value), {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}),
      "\"");
}

}  // namespace exporter
