#include "pmu/encoding/modifiers.h"

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "re2/re2.h"

namespace pmu {
namespace {

const RE2& NumberedModifier() {
  static const RE2 kPattern(
      "(?i)(c|e|i|u|eq|amt|ocr_msr_val|filter1|opc|tid)=?(0x[0-9a-f]+|[0-9]+)");
  return kPattern;
}

absl::Status Unsupported(absl::string_view modifier, absl::string_view reason) {
  return Invalid("the modifier ", Quoted(modifier), " ", reason, "; remove it");
}

}  // namespace

bool LooksLikePerfModifiers(absl::string_view text) {
  return !text.empty() && text.size() <= 8 &&
         text.find_first_not_of("ukhpUKPIGHSDW") == absl::string_view::npos;
}

// p, P and S concern only sampling. W lets a group be split, which is the bundle's to say.
absl::Status ParsePerfModifiers(absl::string_view text, EventSpec& spec) {
  const auto has = [&](absl::string_view letters) {
    return text.find_first_of(letters) != absl::string_view::npos;
  };
  if (!text.empty() && !LooksLikePerfModifiers(text))
    return Invalid("unknown modifier ", Quoted(text), "; only :u, :k, :H and :G apply to counting");
  const bool has_user = has("uU");
  const bool has_kernel = has("kK");
  if (has("D")) return Unsupported("D", "would pin a counter, which the exporter never does");
  if (has("I")) return Unsupported("I", "is one that hardware PMUs ignore or refuse");
  if (has("h") && !(has_user && has_kernel))
    return Unsupported("h",
                       "selects the hypervisor's privilege level (to count only the host, use :H)");
  if (has_user || has_kernel)
    spec.modes = has_user && has_kernel ? Modes::kBoth : has_user ? Modes::kUser : Modes::kKernel;
  if (has("H") != has("G")) spec.side = has("H") ? Side::kHost : Side::kGuests;
  return absl::OkStatus();
}

bool LooksLikeIntelModifier(absl::string_view text) {
  return RE2::FullMatch(std::string(text), NumberedModifier()) ||
         Contains(std::initializer_list<absl::string_view>{"SUP", "USER", "perf_metrics", "percore",
                                                           "one_unit", "retire_latency"},
                  text);
}

absl::Status ParseIntelModifier(absl::string_view text, EventSpec& spec, std::vector<Term>& terms) {
  static const std::map<std::string, std::string> kTerms = {{"c", "cmask"},
                                                            {"e", "edge"},
                                                            {"i", "inv"},
                                                            {"u", "umask"},
                                                            {"amt", "any"},
                                                            {"eq", "eq"},
                                                            {"ocr_msr_val", "config1"},
                                                            {"filter1", "filter1"},
                                                            {"opc", "filter_opc"},
                                                            {"tid", "filter_tid"}};
  if (text == "SUP" || text == "USER") return ParsePerfModifiers(text == "SUP" ? "k" : "u", spec);
  if (text == "perf_metrics") return absl::OkStatus();  // The exporter groups slots by itself.
  std::string letters;
  std::string number;
  RE2::FullMatch(std::string(text), NumberedModifier(), &letters, &number);
  const auto term = kTerms.find(absl::AsciiStrToLower(letters));
  if (term == kTerms.end()) return Unsupported(text, "asks for more than a plain count");
  PMU_ASSIGN_OR_RETURN(std::vector<Term> parsed,
                       ParseTerms(absl::StrCat(term->second, "=", number)));
  terms.push_back(parsed.front());
  if (term->first == "tid")
    terms.push_back({"tid_en", 1});  // The driver drops the filter without it.
  return absl::OkStatus();
}

}  // namespace pmu
