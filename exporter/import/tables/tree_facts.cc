#include "exporter/import/tables/tree_facts.h"

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "pmu/base/text.h"
#include "pmu/events/table_files.h"
#include "re2/re2.h"

namespace exporter {
namespace {

using pmu::TextOf;

// The condition with "@" in place of the metric's name.
std::string Marked(const std::string& condition, const std::string& name) {
  return name.empty() ? "" : absl::StrReplaceAll(condition, {{name, "@"}});
}

std::string FirstMatch(const std::string& text, const RE2& pattern) {
  std::string match;
  return RE2::PartialMatch(text, pattern, &match) ? match : "";
}

}  // namespace

bool TreeFacts::IsRaisedBy(const TreeFacts& child) const {
  static const RE2 kAlternative(R"(\|[\s(]*@\s*>)");
  return RE2::PartialMatch(Marked(condition, child.name_in_conditions), kAlternative);
}

TreeFacts ReadTreeFacts(const nlohmann::json& entry) {
  static const RE2 kOwnLimit(R"((?:^|[\s(])@\s*>\s*(\d+(?:\.\d+)?))");
  static const RE2 kAdvice(
      R"((?:^|\.\s+)((?:Consider|Avoid|Avoiding|Better|Try|Use|Using) .*?\w\w\)?\.)(?:\s+[A-Z]|$))");
  static const RE2 kFirstEvent(R"(^\s*([A-Za-z]\w*\.[\w.]*\w))");
  static const RE2 kSampleWith(R"(Sample with:(.*))");
  static const RE2 kWhole(R"((?i)fraction of (?:\w+ )?(slots|cycles))");
  TreeFacts facts{.name_in_conditions = TextOf(entry, "MetricName"),
                  .condition = TextOf(entry, "MetricThreshold")};
  double unit = 1;
  if (entry.contains("Threshold")) {
    // Intel writes percentages beside aliases. The tables of its efficiency cores have neither.
    const nlohmann::json& threshold = entry.at("Threshold");
    const bool has_aliases = threshold.contains("ThresholdMetrics");
    facts.name_in_conditions = TextOf(entry, "LegacyName");
    facts.condition = TextOf(threshold, has_aliases ? "BaseFormula" : "Formula");
    unit = has_aliases ? 100 : 1;
  }
  double limit = 0;
  if (RE2::PartialMatch(Marked(facts.condition, facts.name_in_conditions), kOwnLimit, &limit) &&
      limit <= unit)
    facts.threshold = limit / unit;
  const std::string description = pmu::Printable(TextOf(
      entry, entry.contains("PublicDescription") ? "PublicDescription" : "BriefDescription"));
  facts.remedy = FirstMatch(description, kAdvice);
  const std::string domain = TextOf(entry, "CountDomain");
  facts.share_of = absl::AsciiStrToLower(FirstMatch(description, kWhole));
  if (domain == "Slots") facts.share_of = "slots";
  if (domain == "Stalls" || absl::StrContains(domain, "Clocks") ||
      (facts.share_of.empty() && absl::StrContains(description, "how often")))
    facts.share_of = "cycles";
  // Linux's tables mark a precise event with _PS, which is no part of its name.
  const std::string event =
      FirstMatch(TextOf(entry, "LocateWith") + FirstMatch(description, kSampleWith), kFirstEvent);
  if (!event.empty()) facts.sample = absl::AsciiStrToLower(absl::StripSuffix(event, "_PS")) + ":P";
  return facts;
}

}  // namespace exporter
