#include "pmu/encoding/event_spec.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/encoding/modifiers.h"
#include "re2/re2.h"

namespace pmu {
namespace {

constexpr std::size_t kLongestEvent = 512;

bool IsName(absl::string_view text) {
  return !text.empty() && text[0] != '.' && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  });
}

bool ParseNumber(absl::string_view text, std::uint64_t* number) {
  return absl::StartsWithIgnoreCase(text, "0x") ? absl::SimpleHexAtoi(text, number)
                                                : absl::SimpleAtoi(text, number);
}

// perf takes these terms for itself on every source, and none of them changes a count.
bool IsForSampling(absl::string_view term) {
  return Contains(
      std::initializer_list<absl::string_view>{
          "name", "metric-id", "period", "freq", "time", "branch_type", "call-graph", "stack-size",
          "max-stack", "nr", "overwrite", "no-overwrite", "aux-output", "aux-sample-size",
          "inherit", "no-inherit"},
      term);
}

// The code in a word like r0728. A digit is required, or the word "read" would be the code 0xead.
std::optional<std::uint64_t> RawCodeIn(const std::string& word) {
  static const RE2 kRawCode("(?i)r(?:0x)?([a-f]*[0-9][0-9a-f]*)");
  std::uint64_t code = 0;
  return RE2::FullMatch(word, kRawCode, RE2::Hex(&code)) ? std::optional(code) : std::nullopt;
}

absl::Status NoTerms() { return Invalid("no terms; write them like event=0x3c"); }

// It gives no terms for a text that has only those for sampling.
absl::StatusOr<std::vector<Term>> ParseAnyTerms(absl::string_view text) {
  std::vector<Term> terms;
  for (const absl::string_view item : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    static const RE2 kEventByName(R"((?i)\s*event\s*=\s*([a-z][\w.-]*)\s*)");
    std::string written(item);
    RE2::FullMatch(std::string(item), kEventByName, &written);
    const std::vector<absl::string_view> sides = absl::StrSplit(written, absl::MaxSplits('=', 1));
    Term term{absl::AsciiStrToLower(absl::StripAsciiWhitespace(sides[0])), std::nullopt};
    if (IsForSampling(term.name) &&
        (sides.size() == 2 || term.name.ends_with("overwrite") || term.name.ends_with("inherit")))
      continue;
    if (!IsName(term.name) ||
        (sides.size() == 2 &&
         !ParseNumber(absl::StripAsciiWhitespace(sides[1]), &term.value.emplace()))) {
      return Invalid("bad term ", Quoted(item), "; write it like umask=0x1f or cmask=2");
    }
    if (!term.value && RawCodeIn(term.name)) term = {"config", RawCodeIn(term.name)};
    if (std::ranges::any_of(terms,
                            [&](const Term& earlier) { return earlier.name == term.name; })) {
      return Invalid("term ", Quoted(term.name), " is given twice; remove one");
    }
    terms.push_back(std::move(term));
  }
  return terms;
}

absl::Status ParseColonForm(absl::string_view text, EventSpec& spec);

absl::Status ParseSourceForm(absl::string_view text, EventSpec& spec) {
  static const RE2 kQuotedCaption(R"(\b(name|metric-id)\s*=\s*(?:\\?'[^']*'|"[^"]*"))");
  // perf skips a slash at the start. A star after a family's name stands for all of its units.
  static const RE2 kLooseSource(R"(^/?([^/*]*?)(?:_?\*)?/)");
  std::string plain(text);
  RE2::GlobalReplace(&plain, kQuotedCaption, "\\1=");  // A caption may hold slashes and commas.
  RE2::Replace(&plain, kLooseSource, "\\1/");
  std::vector<absl::string_view> parts = absl::StrSplit(plain, '/');
  absl::Status bad_form = Invalid("write it as source/terms/, with both slashes, like msr/tsc/");
  if (parts.size() != 3) return bad_form;
  PMU_ASSIGN_OR_RETURN(std::vector<Term> terms, ParseAnyTerms(parts[1]));
  if (terms.empty()) {
    // What stands before the slashes is then an event, as in cycles/period=1000/u.
    if (parts[0] == "cpu") return NoTerms();
    PMU_RETURN_IF_ERROR(ParseColonForm(parts[0], spec));
  } else {
    if (!IsName(parts[0])) return bad_form;
    spec.form = EventSpec::Form::kTerms;
    spec.source = absl::AsciiStrToLower(parts[0]);
    spec.terms = std::move(terms);
  }
  absl::ConsumePrefix(&parts[2], ":");
  return ParsePerfModifiers(parts[2], spec);
}

// Takes the modifiers off the end of `text`.
absl::Status ConsumeModifiers(absl::string_view& text, EventSpec& spec, std::vector<Term>& terms) {
  for (std::size_t colon = text.rfind(':'); colon != absl::string_view::npos;
       colon = text.rfind(':')) {
    const absl::string_view last = text.substr(colon + 1);
    const std::optional<Modes> later = spec.modes;
    if (LooksLikeIntelModifier(last)) {
      PMU_RETURN_IF_ERROR(ParseIntelModifier(last, spec, terms));
    } else if (LooksLikePerfModifiers(last)) {
      PMU_RETURN_IF_ERROR(ParsePerfModifiers(last, spec));
    } else {
      break;
    }
    if (later && later != spec.modes) spec.modes = Modes::kBoth;
    text = text.substr(0, colon);
  }
  return absl::OkStatus();
}

// Any other word after a colon is libpfm4's, whose masks may be spelt with perf's letters.
absl::Status ParsePfmForm(absl::string_view name, EventSpec& spec) {
  static const RE2 kOwnModifiers("(.+):([ukUK]{1,2}|[uk]?[HG])");
  std::string modifiers;
  spec.form = EventSpec::Form::kPfm;
  if (!RE2::FullMatch(std::string(name), kOwnModifiers, &spec.name, &modifiers))
    spec.name = std::string(name);
  return ParsePerfModifiers(modifiers, spec);
}

absl::Status ParseColonForm(absl::string_view text, EventSpec& spec) {
  if (absl::StartsWithIgnoreCase(text, "pfm:") && text.size() > 4)
    return ParsePfmForm(text.substr(4), spec);
  std::vector<Term> adjustments;
  PMU_RETURN_IF_ERROR(ConsumeModifiers(text, spec, adjustments));
  const std::vector<absl::string_view> parts = absl::StrSplit(text, ':');
  // No subsystem of tracepoints has a dot in its name, as Intel's events do.
  if (parts.size() > 1 && absl::StrContains(parts[0], '.')) {
    return Invalid("unknown modifier ", Quoted(parts.back()),
                   "; write it like :c1, :e1, :u0x80, :u or :k");
  }
  if (parts.size() == 2 && !adjustments.empty())
    return Invalid("a tracepoint has no code to adjust; remove the modifier");
  if (parts.size() > 2 || !std::ranges::all_of(parts, IsName))
    return Invalid("write one event, like cycles, sched:sched_switch, msr/tsc/ or r0728");
  spec.name = std::string(parts.back());
  if (parts.size() == 2) {
    spec.form = EventSpec::Form::kTracepoint;
    spec.source = std::string(parts.front());
  } else if (const std::optional<std::uint64_t> code = RawCodeIn(spec.name)) {
    spec.form = EventSpec::Form::kTerms;
    spec.source = "cpu";
    spec.terms = {{"config", code}};
  } else if (!adjustments.empty()) {
    spec.form = EventSpec::Form::kTerms;
    spec.source = "cpu";
    spec.terms = {{spec.name, std::nullopt}};
  }
  spec.terms.insert(spec.terms.end(), adjustments.rbegin(), adjustments.rend());
  return absl::OkStatus();
}

}  // namespace

bool IsCoreSourceName(absl::string_view name) {
  return name == "cpu" || absl::StartsWith(name, "cpu_") || absl::StartsWith(name, "armv");
}

bool EventSpec::IsRawCoreCode() const {
  // A leading name is an event that the other terms only adjust, unless they replace its code.
  return form == Form::kTerms && IsCoreSourceName(source) &&
         (std::ranges::all_of(terms, [](const Term& term) { return term.value.has_value(); }) ||
          std::ranges::any_of(terms, [](const Term& term) {
            return term.name == "event" || term.name == "umask" || term.name == "config";
          }));
}

absl::StatusOr<std::vector<Term>> ParseTerms(absl::string_view text) {
  absl::StatusOr<std::vector<Term>> terms = ParseAnyTerms(text);
  if (terms.ok() && terms->empty()) return NoTerms();
  return terms;
}

void SetTerm(std::vector<Term>& terms, const Term& term) {
  const auto known =
      std::ranges::find_if(terms, [&](const Term& one) { return one.name == term.name; });
  (known == terms.end() ? terms.emplace_back() : *known) = term;
}

absl::StatusOr<EventSpec> ParseEventSpec(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  EventSpec spec;
  spec.text = std::string(text);
  absl::Status status;
  if (text.size() > kLongestEvent) {
    status = Invalid("the limit is ", kLongestEvent, " bytes");
  } else {
    status =
        absl::StrContains(text, '/') ? ParseSourceForm(text, spec) : ParseColonForm(text, spec);
  }
  if (status.ok()) return spec;
  return Invalid("bad event ", Quoted(text), ": ", status.message());
}

}  // namespace pmu
