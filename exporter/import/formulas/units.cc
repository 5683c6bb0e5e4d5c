#include "exporter/import/formulas/units.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"

namespace exporter {
namespace {

constexpr const char* kRatioWords = "Exported as a ratio, where 1 means 100%.";

struct KnownUnit {
  const char* spellings;  // In lower case and without spaces.
  BaseUnit base;
};

const auto& KnownUnits() {
  static const std::array<KnownUnit, 11> kUnits = {
      {{"(%|percent).*", {0.01, "ratio", kRatioWords}},
       {"mb/s(ec)?", {1e6, "bytes_per_second", "Exported in bytes per second."}},
       {"gb/s(ec)?", {1e9, "bytes_per_second", "Exported in bytes per second."}},
       {"mib/s(ec)?", {1 << 20, "bytes_per_second", "Exported in bytes per second."}},
       {"mib", {1 << 20, "bytes", "Exported in bytes."}},
       {"bytes", {1, "bytes", "Exported in bytes."}},
       {"ghz", {1e9, "hertz", "Exported in hertz."}},
       {"mhz", {1e6, "hertz", "Exported in hertz."}},
       {"ns|nanoseconds", {1e-9, "seconds", "Exported in seconds."}},
       {"seconds", {1, "seconds", "Exported in seconds."}},
       {"persecond", {1, "per_second", ""}}}};
  return kUnits;
}

// Whether the formula is a product that has this constant after that sign.
bool HasConstant(const Expression& formula, absl::string_view sign, double constant) {
  if (!formula.Is("*") && !formula.Is("/")) return sign == "*" && formula.IsNumber(constant);
  return (formula.Is(sign) && formula.operands[1]->IsNumber(constant)) ||
         HasConstant(*formula.operands[0], sign, constant);
}

// Intel's bottlenecks are written as 100 * x or 100 - x, and have no unit in either file. What is
// computed from one divides by 100 again.
bool IsInPercent(const Expression& formula) {
  if (formula.Is("if"))
    return IsInPercent(*formula.operands[formula.operands[1]->operands.empty() ? 2 : 1]);
  if (formula.Is("-")) return IsInPercent(*formula.operands[0]);
  return HasConstant(formula, "*", 100) && !HasConstant(formula, "/", 100);
}

std::string VendorsUnit(const VendorMetric& metric, const Expression& formula) {
  static const RE2 kInDescription(R"(\[([GM]B ?/ ?sec|GHz)\]|in (nanoseconds))");
  if (!metric.unit.empty()) return metric.unit;
  std::array<std::string, 2> told;
  if (RE2::PartialMatch(metric.description, kInDescription, told.data(), &told[1]))
    return told[0] + told[1];
  const std::string name = absl::AsciiStrToLower(metric.name);
  if (HasConstant(formula, "/", 1e9) && absl::StrContains(name, "_freq")) return "GHz";
  if (HasConstant(formula, "/", 1e9) && absl::StrContains(name, "_bw")) return "GB/sec";
  return IsInPercent(formula) && formula.power_of_time == 0 ? "percent" : "";
}

}  // namespace

BaseUnit BaseUnitOf(const VendorMetric& metric, const Expression& formula) {
  const std::string unit = VendorsUnit(metric, formula);
  const std::string spelling = absl::StrReplaceAll(absl::AsciiStrToLower(unit), {{" ", ""}});
  for (const auto& [spellings, base] : KnownUnits()) {
    if (RE2::FullMatch(spelling, spellings))
      return {base.factor * metric.scale, base.suffix, base.words};
  }
  // Intel gives a few metrics that it names ratios in thousandths.
  if (absl::EndsWithIgnoreCase(metric.name, "_ratio") && HasConstant(formula, "*", 1000))
    return {0.001, "ratio", kRatioWords};
  return {metric.scale, "",
          unit.empty()
              ? ""
              : absl::StrCat("Its unit is ", absl::StrReplaceAll(unit, {{"_", " "}}), ".")};
}

std::string NameWithUnit(const VendorMetric& metric, const BaseUnit& unit) {
  static const RE2 kPercent("(^|_)percent(?:age)?(?:_of)?(?:_|$)");
  std::string name = absl::AsciiStrToLower(metric.perf_name);
  if (unit.IsShare()) RE2::Replace(&name, kPercent, "\\1");
  if (!name.ends_with("_" + unit.suffix)) absl::StrAppend(&name, "_", unit.suffix);
  return AcceptedName(name, NameKind::kMetric);
}

std::string AcceptedName(const std::string& text, NameKind kind) {
  constexpr std::size_t kLongest = 90;  // This leaves room for a number that makes it unique.
  static const RE2 kOtherLetters("[^a-z0-9]+", RE2::Latin1);
  std::string plain = absl::AsciiStrToLower(text);
  RE2::GlobalReplace(&plain, kOtherLetters, "_");
  std::vector<std::string> words =
      absl::StrSplit(plain.substr(0, kLongest), '_', absl::SkipEmpty());
  if (words.empty() || !absl::ascii_isalpha(words[0][0])) words.insert(words.begin(), "n");
  // promtool refuses the words that look like units or types. Intel's MS is its microcode
  // sequencer, and any other such word joins its neighbour.
  std::ranges::replace(words, std::string("ms"), std::string("microcode"));
  for (std::size_t i = 0; i < words.size() && words.size() > 1; ++i) {
    const bool is_last = i + 1 == words.size();
    if (IsCleanName("x_" + words[i] + (is_last ? "" : "_x"), kind)) continue;
    const std::size_t first = is_last ? i - 1 : i;
    words[first] += words[first + 1];
    words.erase(words.begin() + static_cast<std::ptrdiff_t>(first) + 1);
  }
  const std::string name = absl::StrJoin(words, "_");
  return IsCleanName(name, kind) ? name : name + "value";
}

}  // namespace exporter
