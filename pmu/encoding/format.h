#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "pmu/encoding/event_spec.h"

namespace pmu {

// config, config1 and config2 of perf_event_attr.
using Code = std::array<std::uint64_t, 3>;

// Where a term's value goes. Its bits fill the mask from the lowest up, also across gaps.
struct FormatField {
  std::size_t word = 0;
  std::uint64_t mask = 0;
};

// The terms that a source takes: its `format` folder in sysfs.
using Format = std::map<std::string, FormatField>;

// Parses "config:0-7,32-35".
absl::StatusOr<FormatField> ParseFormatField(absl::string_view text);

// Replaces one field of `code`. Fails for an unknown term or a value that is too wide.
absl::Status ApplyTerm(const Format& format, const Term& term, Code& code);

// Encodes "event=0x28,umask=0x07".
absl::StatusOr<Code> EncodeTerms(const Format& format, absl::string_view terms);

// The inverse, for people: "event=0x28, umask=0x07", then other terms where they are set.
std::string DescribeCode(const Format& format, const Code& code);

}  // namespace pmu
