#include "exporter/import/formulas/vendor_events.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "exporter/base/reasons.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/events/resolver.h"
#include "pmu/events/uncore_spec.h"
#include "re2/re2.h"

namespace exporter {
namespace {

// As a bundle would have it. perf's formulas write @ for a slash, and escape , = and -.
std::string InOurSyntax(const std::string& written) {
  std::string text =
      absl::StrReplaceAll(written, {{"@", "/"},
                                    {"\\", ""},
                                    {":perf_metrics", ""},
                                    {":sup", ":SUP"},
                                    {"PERF_METRICS.RETIRING", "topdown-retiring"},
                                    {"PERF_METRICS.BAD_SPECULATION", "topdown-bad-spec"},
                                    {"PERF_METRICS.FRONTEND_BOUND", "topdown-fe-bound"},
                                    {"PERF_METRICS.BACKEND_BOUND", "topdown-be-bound"},
                                    {"PERF_METRICS.HEAVY_OPERATIONS", "topdown-heavy-ops"},
                                    {"PERF_METRICS.BRANCH_MISPREDICTS", "topdown-br-mispredict"},
                                    {"PERF_METRICS.FETCH_LATENCY", "topdown-fetch-lat"},
                                    {"PERF_METRICS.MEMORY_BOUND", "topdown-mem-bound"}});
  static const RE2 kKindOfCore("^cpu_(?:core|atom)/");
  static const RE2 kOnlyAName(R"(^cpu/([\w.-]+)/$)");
  RE2::Replace(&text, kKindOfCore, "cpu/");
  RE2::Replace(&text, kOnlyAName, "\\1");
  return text;
}

std::string TermsText(const std::vector<pmu::Term>& terms) {
  return absl::StrJoin(terms, ",", [](std::string* text, const pmu::Term& term) {
    const bool is_code = term.name == "event" || term.name.ends_with("mask") || term.value > 9U;
    absl::StrAppend(text, term.name, "=",
                    is_code ? absl::StrFormat("0x%02x", term.value.value_or(1))
                            : absl::StrCat(term.value.value_or(1)));
  });
}

std::uint64_t ValueOf(const std::vector<pmu::Term>& terms, absl::string_view name) {
  for (const pmu::Term& term : terms) {
    if (term.name == name) return term.value.value_or(1);
  }
  return 0;
}

bool IsRawUncoreCode(const pmu::EventSpec& spec) {
  return spec.form == pmu::EventSpec::Form::kTerms && !pmu::IsCoreSourceName(spec.source) &&
         spec.terms[0].name == "event";
}

// The resolver's advice is for the author of a bundle.
absl::Status WithoutAdvice(const absl::Status& problem) {
  return pmu::NotFound(Reason::Of(problem).fact());
}

}  // namespace

VendorEvents::VendorEvents(const pmu::Machine& machine, std::size_t core_kind)
    : machine_(machine),
      core_(machine.cores[core_kind]),
      without_tables_{.catalog = machine.catalog,
                      .is_from_catalog = true,
                      .cores = machine.cores,
                      .sources = machine.sources},
      core_kind_(core_kind) {
  without_tables_.cores[core_kind].table_events.clear();
}

absl::StatusOr<ImportedEvent> VendorEvents::Import(const std::string& written) const {
  std::string text = InOurSyntax(written);
  if (absl::StrContains(text, ":percore")) {
    return pmu::NotFound(
        "it needs ", text,
        ", a sum over both SMT siblings, but the exporter counts each sibling separately");
  }
  if (text.starts_with("FREERUN_")) {
    return pmu::NotFound("it needs the raw register ", text,
                         ", which the kernel gives only in joules: see the bundle energy");
  }
  const bool is_one_unit = absl::StrReplaceAll({{":one_unit", ""}}, &text) > 0;
  const absl::StatusOr<pmu::EventSpec> spec = pmu::ParseEventSpec(text);
  if (!spec.ok()) return spec.status();
  if (spec->form == pmu::EventSpec::Form::kTracepoint || spec->form == pmu::EventSpec::Form::kPfm)
    return pmu::NotFound("cannot read the event ", pmu::Quoted(text));
  if (IsRawUncoreCode(*spec) || pmu::LookUpUncoreEvent(machine_, *spec))
    return ImportUncore(*spec, is_one_unit);
  return ImportOther(*spec);
}

absl::StatusOr<ImportedEvent> VendorEvents::ImportUncore(const pmu::EventSpec& spec,
                                                         bool is_one_unit) const {
  const bool has_prefix = spec.source.starts_with("uncore_") || spec.source.starts_with("amd_");
  pmu::UncoreSpec listed =
      pmu::LookUpUncoreEvent(machine_, spec)
          .value_or(pmu::UncoreSpec{.source = (has_prefix ? "" : "uncore_") + spec.source,
                                    .terms = spec.terms});
  const std::string family(pmu::Source{.name = listed.source}.Family());
  ImportedEvent imported{.vendors_name = spec.text + (is_one_unit ? ":one_unit" : ""),
                         .event = {.source = family, .kind = pmu::Source::Kind::kUncore}};
  if (listed.event != nullptr) {
    imported.description = listed.event->description;
    imported.counters = listed.event->counters;
  }
  // Skylake's driver takes the filter of these two events only from the upper half of config1.
  const std::uint64_t code = ValueOf(listed.terms, "event");
  imported.filter = ValueOf(listed.terms, "config1");
  if (family == "uncore_cha" && (code == 0x35 || code == 0x36) && imported.filter != 0 &&
      imported.filter >> 32 == 0) {
    pmu::SetTerm(listed.terms, {"config1", imported.filter <<= 32});
    imported.caveat =
        "Its filter is moved to the upper half of config1, where the kernel reads it.";
  }
  if (ValueOf(listed.terms, "filter_tid") != 0 && ValueOf(listed.terms, "tid_en") == 0) {
    pmu::SetTerm(listed.terms, {"tid_en", 1});
    imported.caveat = "Its event also sets tid_en, without which the kernel drops filter_tid.";
  }
  if (const pmu::Source* source = machine_.FindSource(family)) {
    pmu::Code encoded{};
    for (const pmu::Term& term : listed.terms) {
      const absl::Status status = pmu::ApplyTerm(source->format, term, encoded);
      if (!status.ok()) return pmu::NotFound(spec.text, ": ", status.message());
    }
    imported.filter = encoded[1];
  }
  imported.text =
      absl::StrCat(is_one_unit ? family + "_0" : listed.source, "/", TermsText(listed.terms), "/");
  return imported;
}

absl::StatusOr<ImportedEvent> VendorEvents::ImportOther(const pmu::EventSpec& spec) const {
  absl::StatusOr<pmu::Event> event = pmu::Resolver(machine_, core_).Resolve(spec);
  // The top-down register has the same codes on a CPU that is newer than the catalog.
  for (const pmu::CatalogEvent& known : machine_.catalog->events) {
    if (event.ok() || !core_.name.model.empty() || !known.name.starts_with("topdown-") ||
        known.name != spec.name)
      continue;
    event = pmu::Resolver(machine_, core_)
                .Resolve(*pmu::ParseEventSpec("cpu/" + known.encodings[0].terms + "/"));
  }
  if (!event.ok()) return WithoutAdvice(event.status());
  ImportedEvent imported{.vendors_name = spec.text, .text = spec.text, .event = *event};
  const std::string& name = spec.terms.empty() ? spec.name : spec.terms[0].name;
  for (const pmu::CatalogEvent& known : machine_.catalog->events) {
    if (absl::EqualsIgnoreCase(known.name, name)) imported.description = known.description;
  }
  for (const pmu::TableEvent& listed : core_.table_events) {
    if (!absl::EqualsIgnoreCase(listed.name, name)) continue;
    imported.counters = listed.counters;
    if (imported.description.empty()) imported.description = listed.description;
  }
  const absl::StatusOr<pmu::Event> built_in =
      pmu::Resolver(without_tables_, without_tables_.cores[core_kind_]).Resolve(spec);
  if (!built_in.ok() || built_in->code != event->code) {
    imported.text = RawText(*event);
    imported.is_raw_code = true;
  }
  return imported;
}

std::string VendorEvents::RawText(const pmu::Event& event) const {
  const std::string terms =
      absl::StrReplaceAll(pmu::DescribeCode(core_.source.format, event.code), {{" ", ""}});
  const char* mode = event.modes == pmu::Modes::kUser ? "u" : "k";
  return absl::StrCat("cpu/", terms, "/", event.modes == pmu::Modes::kBoth ? "" : mode);
}

}  // namespace exporter
