#include "pmu/events/uncore_spec.h"

namespace pmu {
namespace {

// Intel's modifiers are parsed as terms of a core.
Term AsUncoreTerm(const Term& term) {
  if (term.name == "cmask") return {"thresh", term.value};
  if (term.name == "filter1") return {"config1", term.value.value_or(0) << 32};
  return term;
}

}  // namespace

std::optional<UncoreSpec> LookUpUncoreEvent(const Machine& machine, const EventSpec& spec) {
  const bool has_terms = spec.form == EventSpec::Form::kTerms;
  const UncoreEvent* event = machine.FindUncoreEvent(has_terms ? spec.source : spec.name);
  const bool is_name_a_term = event == nullptr && has_terms && !spec.terms[0].value;
  if (is_name_a_term) event = machine.FindUncoreEvent(spec.terms[0].name);
  if (event == nullptr) return std::nullopt;
  UncoreSpec listed{event, event->family, event->terms};
  const bool names_source = is_name_a_term && spec.text.find('/') != std::string::npos;
  if (names_source) {
    Source named{.name = spec.source};
    if (!event->family.starts_with(std::string(named.Family()))) named.name.insert(0, "uncore_");
    if (named.Family() != event->family) return std::nullopt;
    listed.source = named.name;
  }
  for (std::size_t i = is_name_a_term ? 1 : 0; i < spec.terms.size(); ++i)
    SetTerm(listed.terms, AsUncoreTerm(spec.terms[i]));
  return listed;
}

}  // namespace pmu
