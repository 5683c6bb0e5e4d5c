#pragma once

#include <array>
#include <charconv>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

// The pieces of Prometheus's text format 0.0.4.
namespace exporter {

inline const char* TypeOfFamily(absl::string_view name) {
  return absl::EndsWith(name, "_total") ? "counter" : "gauge";
}

inline std::string FamilyHeader(absl::string_view name, absl::string_view type,
                                absl::string_view escaped_help) {
  return absl::StrCat("# HELP ", name, " ", escaped_help, "\n# TYPE ", name, " ", type, "\n");
}

// Gives text like `name{a="b"`, from labels as LabelText makes them.
inline std::string SeriesStart(absl::string_view name, absl::string_view labels) {
  return absl::StrCat(name, "{", absl::StripPrefix(labels, ","));
}

// Ends a line. Integers are exact, and a double gets the fewest digits that read back the same.
template <typename Number>
void AppendValue(Number value, std::string& text) {
  std::array<char, 32> digits;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  char* end = std::to_chars(digits.begin(), digits.end() - 1, value).ptr;
  *end++ = '\n';
  text.append(digits.data(), end - digits.data());
}

// A family of one series without labels.
class LoneSeries {
 public:
  LoneSeries(absl::string_view name, absl::string_view help)
      : start_(absl::StrCat(FamilyHeader(name, TypeOfFamily(name), help), name, " ")) {}

  template <typename Number>
  void Append(Number value, std::string& text) const {
    AppendValue(value, text += start_);
  }

 private:
  std::string start_;
};

}  // namespace exporter
