#include "pmu/encoding/format.h"

#include <bit>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"

namespace pmu {
namespace {

constexpr std::array<absl::string_view, 3> kWords = {"config", "config1", "config2"};

std::size_t WordIndex(absl::string_view name) {
  return std::ranges::find(kWords, name) - kWords.begin();
}

std::uint64_t LowestBit(std::uint64_t mask) { return mask & -mask; }

std::uint64_t Extract(const FormatField& field, const Code& code) {
  std::uint64_t value = 0;
  int position = 0;
  for (std::uint64_t mask = field.mask; mask != 0; mask &= mask - 1, ++position) {
    if ((code[field.word] & LowestBit(mask)) != 0) value |= std::uint64_t{1} << position;
  }
  return value;
}

}  // namespace

absl::StatusOr<FormatField> ParseFormatField(absl::string_view text) {
  const auto bad = [text] { return Invalid("bad format " + Quoted(text)); };
  const std::vector<absl::string_view> sides = absl::StrSplit(text, ':');
  FormatField field{.word = WordIndex(sides[0])};
  if (sides.size() != 2 || field.word == kWords.size()) return bad();
  for (const absl::string_view range : absl::StrSplit(sides[1], ',')) {
    const std::vector<absl::string_view> ends = absl::StrSplit(range, absl::MaxSplits('-', 1));
    unsigned first = 0;
    unsigned last = 0;
    if (!absl::SimpleAtoi(ends.front(), &first) || !absl::SimpleAtoi(ends.back(), &last) ||
        first > last || last > 63) {
      return bad();
    }
    field.mask |= ~std::uint64_t{0} >> (63 - (last - first)) << first;
  }
  return field;
}

absl::Status ApplyTerm(const Format& format, const Term& term, Code& code) {
  FormatField field{.word = WordIndex(term.name), .mask = ~std::uint64_t{0}};
  if (const auto found = format.find(term.name); found != format.end()) {
    field = found->second;
  } else if (field.word == kWords.size()) {
    std::vector names = Mapped(format, [](const auto& entry) { return entry.first; });
    names.emplace_back("config");
    return Invalid("unknown term ", Quoted(term.name), DidYouMeanOneOf(term.name, names));
  }
  std::uint64_t value = term.value.value_or(1);
  if (static_cast<int>(std::bit_width(value)) > std::popcount(field.mask)) {
    return Invalid(absl::StrFormat("%s=%#x does not fit in its %d bits", term.name, value,
                                   std::popcount(field.mask)));
  }
  code[field.word] &= ~field.mask;
  for (std::uint64_t mask = field.mask; value != 0; mask &= mask - 1, value >>= 1) {
    if ((value & 1) != 0) code[field.word] |= LowestBit(mask);
  }
  return absl::OkStatus();
}

absl::StatusOr<Code> EncodeTerms(const Format& format, absl::string_view terms) {
  PMU_ASSIGN_OR_RETURN(const std::vector<Term> parsed, ParseTerms(terms));
  Code code{};
  for (const Term& term : parsed) PMU_RETURN_IF_ERROR(ApplyTerm(format, term, code));
  return code;
}

std::string DescribeCode(const Format& format, const Code& code) {
  std::vector<std::string> parts;
  Code rest = code;
  for (const std::string name :
       {"event", "umask", "ch_mask", "fc_mask", "edge", "pc", "any", "inv", "cmask", "thresh"}) {
    const auto field = format.find(name);
    if (field == format.end()) continue;
    const std::uint64_t value = Extract(field->second, code);
    rest[field->second.word] &= ~field->second.mask;
    if (name == "event" || name == "umask" || (name.ends_with("mask") && value != 0)) {
      parts.push_back(absl::StrFormat("%s=0x%02x", name, value));
    } else if (value != 0) {
      parts.push_back(absl::StrCat(name, "=", value));
    }
  }
  // The other terms may overlap, as Intel's three uses of config1 do, so their bits are shown raw.
  for (std::size_t word = 0; word < rest.size(); ++word) {
    if (rest[word] != 0 || parts.empty())
      parts.push_back(absl::StrFormat("%s=0x%x", kWords[word], code[word]));
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace pmu
