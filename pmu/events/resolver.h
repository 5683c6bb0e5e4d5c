#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pmu/base/reason.h"
#include "pmu/encoding/event_spec.h"
#include "pmu/events/event.h"
#include "pmu/events/uncore_spec.h"
#include "pmu/machine/machine.h"

namespace pmu {

// Turns events as users write them into the kernel's attributes, for one kind of core. It opens
// nothing, and gives a core event its code even where there is no PMU to count it.
class Resolver {
 public:
  // An event of a family of uncore units resolves on `unit`, or else on the first of them.
  Resolver(const Machine& machine, const Core& core, const Source* unit = nullptr)
      : machine_(machine), core_(core), unit_(unit) {}

  absl::StatusOr<Event> Resolve(const EventSpec& spec) const;

  // Every name that could have been meant, on this CPU or another.
  std::vector<std::string> KnownNames() const;

 private:
  absl::StatusOr<Event> ResolveForm(const EventSpec& spec) const;
  absl::StatusOr<Event> ResolveName(const std::string& name) const;
  absl::StatusOr<Event> ResolveTerms(const EventSpec& spec) const;
  absl::StatusOr<Event> ResolvePfm(const EventSpec& spec) const;
  // `given` are the terms that are written beside the name.
  absl::StatusOr<Event> ResolveIn(const Source& source, const std::string& name,
                                  std::span<const Term> given = {}) const;
  absl::StatusOr<Event> ResolveUncore(const UncoreSpec& listed, const std::string& name) const;
  absl::StatusOr<Event> VendorEvent(const std::string& name, const Code& code) const;
  absl::Status CheckDriverKnowsCpu(const std::string& name) const;
  absl::Status ExplainAbsent(absl::string_view family, const std::string& name) const;
  absl::Status ExplainAbsentSource(absl::string_view family) const;
  const Source* FindSource(absl::string_view written) const;

  const Machine& machine_;
  const Core& core_;
  const Source* unit_;
};

// The Reason of a machine whose kernel shows no core PMU.
Reason NoPmuProblem();

}  // namespace pmu
