#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "pmu/events/event.h"
#include "pmu/machine/machine.h"

namespace exporter {

// An event of a vendor's formula, in a form that needs no tables.
struct ImportedEvent {
  std::string vendors_name;  // With its modifiers.
  std::string text;          // For a bundle.
  bool is_raw_code = false;  // The catalog does not know it, so `text` is its code.
  std::string description;
  std::string caveat;          // What the help of its metrics must say.
  pmu::Event event;            // Of an uncore event, only the kind and the family as `source`.
  std::uint32_t counters = 0;  // As TableEvent::counters.
  std::uint64_t filter = 0;    // What an uncore event puts in its unit's one filter register.
};

// For one kind of core of a machine from the catalog that has been given its tables.
class VendorEvents {
 public:
  VendorEvents(const pmu::Machine& machine, std::size_t core_kind);

  // Takes an event as Intel's or Linux's formulas write it. Fails with why it cannot be counted.
  absl::StatusOr<ImportedEvent> Import(const std::string& written) const;

 private:
  absl::StatusOr<ImportedEvent> ImportUncore(const pmu::EventSpec& spec, bool is_one_unit) const;
  absl::StatusOr<ImportedEvent> ImportOther(const pmu::EventSpec& spec) const;
  std::string RawText(const pmu::Event& event) const;

  const pmu::Machine& machine_;
  const pmu::Core& core_;
  pmu::Machine without_tables_;
  const std::size_t core_kind_;
};

}  // namespace exporter
