#include "exporter/import/formulas/import_names.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"

namespace exporter {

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
