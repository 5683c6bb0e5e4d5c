#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace pmu {

// Valid UTF-8: each byte that is not part of a character becomes the text "\xNN". The kernel cuts
// thread names at 15 bytes, in the middle of a character if need be.
std::string ValidUtf8(absl::string_view bytes);

// As ValidUtf8, and control characters are spelled out too, so a terminal cannot act on them.
std::string Printable(absl::string_view bytes);

// Printable, shortened and in double quotes: for a user's text in a message.
std::string Quoted(absl::string_view bytes);

// Gives text like "a, b and c".
std::string JoinWords(const std::vector<std::string>& words, absl::string_view last = "and");

// The candidates that `name` could be a misspelling of, nearest first.
std::vector<std::string> NearNames(absl::string_view name,
                                   const std::vector<std::string>& candidates, std::size_t most);

// `; did you mean "x"?`, or `otherwise` if nothing is near.
std::string DidYouMean(absl::string_view name, const std::vector<std::string>& candidates,
                       absl::string_view otherwise = "");

// As DidYouMean, but it lists all of the candidates if none is near.
std::string DidYouMeanOneOf(absl::string_view name, const std::vector<std::string>& candidates);

template <typename Range, typename Value>
bool Contains(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

// What a function or member gives for each item.
auto Mapped(const auto& items, const auto& function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *std::begin(items)))>> results;
  results.reserve(std::size(items));
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

// Gives text like "a", "b", "c", "d" and 7 more.
std::string FirstFew(std::vector<std::string> names);

}  // namespace pmu
