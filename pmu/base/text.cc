#include "pmu/base/text.h"

#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "re2/re2.h"

namespace pmu {
namespace {

// The well-formed sequences of RFC 3629 from U+00C0 up.
constexpr absl::string_view kLongCharacters =
    R"([\xC3-\xDF][\x80-\xBF]|(?:\xE0[\xA0-\xBF]|[\xE1-\xEC\xEE\xEF][\x80-\xBF]|\xED[\x80-\x9F]|)"
    R"((?:\xF0[\x90-\xBF]|[\xF1-\xF3][\x80-\xBF]|\xF4[\x80-\x8F])[\x80-\xBF])[\x80-\xBF])";

std::string RunOf(absl::string_view short_characters) {
  return absl::StrCat("(?:", short_characters, "|", kLongCharacters, ")*");
}

bool IsPlainAscii(absl::string_view bytes) {
  return std::ranges::all_of(bytes, absl::ascii_isprint);
}

std::string EscapeOutside(const RE2& allowed, absl::string_view bytes) {
  std::string text;
  re2::StringPiece rest(bytes.data(), bytes.size());
  while (!rest.empty()) {
    const char* start = rest.data();
    RE2::Consume(&rest, allowed);
    text.append(start, rest.data());
    if (rest.empty()) break;
    absl::StrAppend(&text, "\\x", absl::Hex(static_cast<unsigned char>(rest[0]), absl::kZeroPad2));
    rest.remove_prefix(1);
  }
  return text;
}

// Swapping two neighbours counts as one edit, since it is the commonest slip.
std::size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row[b.size()];
}

}  // namespace

std::string ValidUtf8(absl::string_view bytes) {
  if (IsPlainAscii(bytes)) return std::string(bytes);
  static const RE2 kValid(RunOf(R"([\x00-\x7F]|\xC2[\x80-\xBF])"), RE2::Latin1);
  return EscapeOutside(kValid, bytes);
}

std::string Printable(absl::string_view bytes) {
  if (IsPlainAscii(bytes)) return std::string(bytes);
  static const RE2 kPrintable(RunOf(R"([\x20-\x7E]|\xC2[\xA0-\xBF])"), RE2::Latin1);
  return EscapeOutside(kPrintable, bytes);
}

std::string Quoted(absl::string_view bytes) {
  constexpr std::size_t kLongest = 120;
  return absl::StrCat("\"", Printable(bytes.substr(0, kLongest)),
                      bytes.size() > kLongest ? "...\"" : "\"");
}

std::string JoinWords(const std::vector<std::string>& words, absl::string_view last) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += i + 1 == words.size() ? absl::StrCat(" ", last, " ") : ", ";
    text += words[i];
  }
  return text;
}

std::vector<std::string> NearNames(absl::string_view name,
                                   const std::vector<std::string>& candidates, std::size_t most) {
  const std::string wanted = absl::AsciiStrToLower(name.substr(0, 128));
  const std::size_t tolerance = std::clamp<std::size_t>(wanted.size() / 3, 1, 6);
  std::vector<std::pair<std::size_t, std::string>> ranked;
  for (const std::string& candidate : candidates) {
    const std::string lower = absl::AsciiStrToLower(candidate);
    const std::size_t distance = EditDistance(wanted, lower);
    if (distance <= tolerance || (wanted.size() > 3 && absl::StartsWith(lower, wanted)))
      ranked.emplace_back(distance, candidate);
  }
  std::ranges::sort(ranked);
  std::vector<std::string> near;
  for (const auto& [distance, candidate] : ranked) {
    if (near.size() < most && !Contains(near, candidate)) near.push_back(candidate);
  }
  return near;
}

std::string DidYouMean(absl::string_view name, const std::vector<std::string>& candidates,
                       absl::string_view otherwise) {
  const std::vector<std::string> near = NearNames(name, candidates, 1);
  if (near.empty()) return std::string(otherwise);
  return absl::StrCat("; did you mean ", Quoted(near[0]), "?");
}

std::string DidYouMeanOneOf(absl::string_view name, const std::vector<std::string>& candidates) {
  if (candidates.empty()) return "; there are none to choose from";
  return DidYouMean(name, candidates, absl::StrCat("; use ", JoinWords(candidates, "or")));
}

std::string FirstFew(std::vector<std::string> names) {
  constexpr std::size_t kShown = 4;
  const std::size_t count = names.size();
  names.resize(std::min(count, kShown));
  for (std::string& name : names) name = Quoted(name);
  if (count > kShown) names.push_back(absl::StrCat(count - kShown, " more"));
  return JoinWords(names);
}

}  // namespace pmu
