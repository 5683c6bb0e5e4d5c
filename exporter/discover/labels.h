#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"

namespace exporter {

// The labels that tell one instance's series from another's.
struct Labels {
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  Pairs pairs;       // Values are valid UTF-8.
  std::string text;  // `,cpu="3"`: rendered once, and copied into each series of each scrape.

  std::string ValueOf(absl::string_view name) const;  // Empty if there is no such label.
};

std::shared_ptr<const Labels> MakeLabels(Labels::Pairs pairs);

// `,name="value"`, or nothing for an empty value, which Prometheus takes as the same.
std::string LabelText(absl::string_view name, absl::string_view value);

}  // namespace exporter
