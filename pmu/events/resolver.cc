#include "pmu/events/resolver.h"

#include <linux/perf_event.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pmu/base/text.h"
#include "pmu/events/generic_events.h"
#include "pmu/events/pfm.h"
#include "pmu/events/tracepoints.h"

namespace pmu {
namespace {

absl::Status Unknown(absl::string_view message) { return Reason(Cause::kUnknownEvent, message); }

Event EventOf(const Source& source, const std::string& name, const Code& code) {
  Event event{.name = name,
              .source = source.name,
              .kind = source.kind,
              .type = source.type,
              .code = code,
              .reopen_after = source.reopen_after};
  if (source.type == PERF_TYPE_TRACEPOINT) {
    event.mode_support = ModeSupport::kKernelOnly;
  } else if (source.kind != Source::Kind::kCore && source.type != PERF_TYPE_SOFTWARE) {
    event.mode_support = ModeSupport::kRefuses;
  }
  return event;
}

// The kernel writes `=?` for a term whose value the user must give.
absl::StatusOr<Event> FromAlias(const Source& source, const Alias& alias,
                                std::span<const Term> given) {
  const std::string written = absl::StrCat(source.Family(), "/", alias.name, "/");
  if (alias.is_level)
    return Unknown(absl::StrCat(written, " is an instantaneous reading, not a count; remove it"));
  for (const absl::string_view item : absl::StrSplit(alias.terms, ',')) {
    const absl::string_view name = absl::StripSuffix(item, "=?");
    if (name == item ||
        std::ranges::any_of(given, [&](const Term& one) { return one.name == name; }))
      continue;
    return Unknown(absl::StrCat(written, " needs a value for ", name, "; write it like ",
                                source.Family(), "/", alias.name, ",", name, "=0/"));
  }
  const absl::StatusOr<Code> code =
      EncodeTerms(source.format, absl::StrReplaceAll(alias.terms, {{"=?", "=0"}}));
  if (!code.ok()) return Unknown(absl::StrCat(written, ": ", code.status().message()));
  Event event = EventOf(source, source.kind == Source::Kind::kCore ? alias.name : written, *code);
  event.scale = alias.scale;
  return event;
}

std::optional<std::uint64_t> ConfigOfFirstAlias(const std::vector<std::string>& names,
                                                const Source& source) {
  for (const std::string& name : names) {
    if (const Alias* alias = source.FindAlias(name)) {
      if (const auto code = EncodeTerms(source.format, alias->terms); code.ok()) return (*code)[0];
    }
  }
  return std::nullopt;
}

Event FromGeneric(const GenericEvent& generic, const Core& core) {
  Event event{.name = generic.names[0],
              .source = "software",
              .type = generic.type,
              .code = {generic.config, 0, 0},
              .mode_support = generic.mode_support};
  if (generic.type == PERF_TYPE_SOFTWARE) return event;
  event.source = core.source.name;
  event.kind = Source::Kind::kCore;
  const std::vector<std::string> arms_names = ArmsNamesOf(generic);
  event.native_config =
      ConfigOfFirstAlias(core.id.IsArm() ? arms_names : generic.names, core.source);
  if (core.core_type.empty() && core.source.name != "cpu_atom") {
    // Which of several events Arm's driver takes has changed between kernels.
    if (core.id.IsArm() && arms_names.size() > 1) event.native_config.reset();
    return event;
  }
  // On a hybrid CPU, the upper half of a generic event's config names the PMU. Arm's driver takes
  // that form only from Linux 6.6.
  if (core.id.IsArm() && event.native_config)
    return EventOf(core.source, event.name, {*event.native_config});
  event.code[0] |= std::uint64_t{core.source.type} << 32;
  return event;
}

// Arm cores say which of the common events they implement. The others open, and count zero.
bool IsUnimplementedOnArm(const Core& core, std::uint64_t config) {
  if (!core.id.IsArm() || (config & ~std::uint64_t{0x4000}) >= 0x40) return false;
  return std::ranges::none_of(core.source.aliases, [&](const Alias& a) {
    return EncodeTerms(core.source.format, a.terms).value_or(Code{~config})[0] == config;
  });
}

bool IsTopdownMetric(const Core& core, const Event& event) {
  return core.name.vendor == "intel" && event.kind == Source::Kind::kCore &&
         event.type == core.source.type && (event.code[0] & ~std::uint64_t{0xf00}) == 0x8000;
}

bool IsCoreWide(const Core& core, const Event& event) {
  constexpr std::uint64_t kAnyThread = 1 << 21;
  return core.name.vendor == "intel" && event.kind == Source::Kind::kCore && !event.IsGeneric() &&
         (event.code[0] & kAnyThread) != 0;
}

}  // namespace

Reason NoPmuProblem() {
  return {Cause::kNoPmu,
          "this machine has no hardware PMU, as is usual for a virtual machine. Enable the "
          "hypervisor's virtual PMU or use bare metal; software bundles count without one"};
}

absl::StatusOr<Event> Resolver::Resolve(const EventSpec& spec) const {
  absl::StatusOr<Event> event = ResolveForm(spec);
  if (!event.ok()) return event;
  if (!spec.vendors_name.empty()) {
    event->name = Printable(spec.vendors_name);
    if (event->kind == Source::Kind::kCore && !event->IsGeneric()) {
      PMU_RETURN_IF_ERROR(CheckDriverKnowsCpu(event->name));
      PMU_RETURN_IF_ERROR(VendorEvent(event->name, event->code).status());
    }
  }
  event->needs_slots = IsTopdownMetric(core_, *event);
  event->is_core_wide = IsCoreWide(core_, *event);
  event->modes = spec.modes.value_or(event->modes);
  if (event->modes != Modes::kBoth && event->mode_support == ModeSupport::kRefuses) {
    return Unknown(absl::StrCat(Quoted(spec.text), ": ", event->source,
                                " cannot tell user from kernel mode; remove the ",
                                event->modes == Modes::kUser ? ":u" : ":k"));
  }
  // The kernel's own events happen in the host, and it takes no notice of this request for them.
  // Its clocks, and sources outside the core, count the time of guests too.
  const bool is_of_host = event->kind == Source::Kind::kSoftware &&
                          event->mode_support != ModeSupport::kIgnores &&
                          event->mode_support != ModeSupport::kRefuses;
  if (event->kind == Source::Kind::kCore) {
    event->side = spec.side;
  } else if (spec.side == Side::kGuests || (spec.side == Side::kHost && !is_of_host)) {
    return Unknown(absl::StrCat(Quoted(spec.text), ": ", event->source,
                                " cannot tell the host from its guests; remove the ",
                                spec.side == Side::kHost ? ":H" : ":G"));
  }
  return event;
}

absl::StatusOr<Event> Resolver::ResolveForm(const EventSpec& spec) const {
  if (spec.form == EventSpec::Form::kTracepoint) return ResolveTracepoint(machine_, spec);
  if (spec.form == EventSpec::Form::kPfm) return ResolvePfm(spec);
  const bool is_name = spec.form == EventSpec::Form::kName;
  if (const std::optional<UncoreSpec> listed = LookUpUncoreEvent(machine_, spec))
    return ResolveUncore(*listed, is_name ? listed->event->name : spec.text);
  return is_name ? ResolveName(spec.name) : ResolveTerms(spec);
}

absl::StatusOr<Event> Resolver::ResolveUncore(const UncoreSpec& listed,
                                              const std::string& name) const {
  const Source* source = FindSource(listed.source);
  if (source == nullptr) return ExplainAbsentSource(listed.source);
  Event event = EventOf(*source, name, {});
  for (const Term& term : listed.terms) {
    if (const absl::Status status = ApplyTerm(source->format, term, event.code); !status.ok())
      return Unknown(absl::StrCat(name, ": ", status.message()));
  }
  return event;
}

absl::StatusOr<Event> Resolver::ResolveName(const std::string& name) const {
  if (const GenericEvent* generic = FindGenericEvent(name)) return FromGeneric(*generic, core_);
  absl::StatusOr<Event> event = ResolveIn(core_.source, name);
  if (Reason::Of(event.status()).status() != BundleStatus::kUnknownEvent) return event;
  std::vector<std::string> families;
  for (const Source& source : machine_.sources) {
    if (source.FindAlias(name) != nullptr && !Contains(families, source.Family()))
      families.emplace_back(source.Family());
  }
  if (families.size() == 1) return ResolveIn(*FindSource(families[0]), name);
  if (families.empty()) return ExplainAbsent("", name);
  return Unknown(absl::StrCat(Quoted(name), " is an event of ", JoinWords(families),
                              "; say which source you mean, like ", families[0], "/", name, "/"));
}

absl::StatusOr<Event> Resolver::ResolveIn(const Source& source, const std::string& name,
                                          std::span<const Term> given) const {
  const bool is_core = source.kind == Source::Kind::kCore;
  if (is_core) {
    for (const CatalogEvent& known : machine_.catalog->events) {
      if (!known.source.empty() || !absl::EqualsIgnoreCase(known.name, name)) continue;
      if (const CatalogEvent::Encoding* encoding = known.EncodingFor(core_.name)) {
        const auto code =
            EncodeTerms(machine_.catalog->VendorOf(core_.id)->format, encoding->terms);
        if (!code.ok()) return Unknown(code.status().message());
        if (!encoding->cpus.empty()) PMU_RETURN_IF_ERROR(CheckDriverKnowsCpu(known.name));
        if (!known.part_of.empty()) PMU_RETURN_IF_ERROR(ResolveIn(source, known.part_of).status());
        return VendorEvent(known.name, *code);
      }
    }
    for (const TableEvent& listed : core_.table_events) {
      if (!absl::EqualsIgnoreCase(listed.name, name)) continue;
      PMU_RETURN_IF_ERROR(CheckDriverKnowsCpu(listed.name));
      return VendorEvent(listed.name, listed.code);
    }
  }
  if (const Alias* alias = source.FindAlias(name)) return FromAlias(source, *alias, given);
  if (const GenericEvent* generic = FindGenericEvent(name);
      generic != nullptr && is_core && generic->type != PERF_TYPE_SOFTWARE) {
    return FromGeneric(*generic, core_);
  }
  return ExplainAbsent(is_core ? "cpu" : source.Family(), name);
}

// Only the architectural events are sure to count on whichever counter a generic driver chooses.
absl::Status Resolver::CheckDriverKnowsCpu(const std::string& name) const {
  const CpuModel* model = machine_.catalog->FindModel(core_.name.model);
  if (!core_.source.is_generic_driver || (model != nullptr && model->has_equal_counters))
    return absl::OkStatus();
  return Reason(Cause::kEventNotOffered, "this kernel does not know ", core_.Describe(),
                ", and may put ", name, " on a counter that cannot count it")
      .Advising(". Use a newer kernel");
}

absl::StatusOr<Event> Resolver::VendorEvent(const std::string& name, const Code& code) const {
  if (core_.has_pmu && !machine_.is_from_catalog && IsUnimplementedOnArm(core_, code[0])) {
    return Reason(Cause::kEventNotOffered, core_.source.name, " does not implement ", name,
                  " here; a hypervisor may hide it")
        .Advising(". Leave the bundle out on this host, or mark the counter optional");
  }
  return EventOf(core_.source, name, code);
}

absl::StatusOr<Event> Resolver::ResolveTerms(const EventSpec& spec) const {
  const Source* source = FindSource(spec.source);
  if (source == nullptr && IsCoreSourceName(spec.source)) {
    if (!core_.has_pmu) return NoPmuProblem();
    return Reason(Cause::kCoreType, spec.text, " is for another kind of core than ",
                  core_.Describe())
        .Advising(". Write cpu/.../ to count on whichever kind of core a thread runs on");
  }
  if (source == nullptr) {
    // perf also takes a core's event in place of the source, as in uops_issued.any/cmask=1/.
    EventSpec on_core = spec;
    on_core.source = "cpu";
    on_core.terms.insert(on_core.terms.begin(), {spec.source});
    const bool is_event = Reason::Of(ResolveIn(core_.source, spec.source).status()).status() !=
                          BundleStatus::kUnknownEvent;
    if (is_event && !on_core.IsRawCoreCode()) return ResolveTerms(on_core);
    return ExplainAbsent(spec.source, spec.terms[0].name);
  }
  Event event = EventOf(*source, spec.text, {});
  std::vector<Term> fields;
  for (const Term& term : spec.terms) {
    if (term.value || source->format.contains(term.name)) {
      fields.push_back(term);
      continue;
    }
    absl::StatusOr<Event> named = ResolveIn(*source, term.name, spec.terms);
    if (!named.ok()) return named;
    event = *std::move(named);
  }
  if (!fields.empty() && event.IsReported())
    return Unknown(absl::StrCat(spec.text, ": ", source->name, " takes only the name of an event"));
  // The terms are bits of the native code, which a generic event's config is not.
  if (!fields.empty() && event.IsGeneric()) {
    if (!event.native_config) {
      return Unknown(absl::StrCat(spec.text, ": the kernel chooses the code of ", event.name,
                                  ", so it takes no terms; use the vendor's name for the event"));
    }
    event = EventOf(*source, spec.text, {*event.native_config});
  }
  // A whole word of the code goes first wherever it is written, or it would wipe out the others.
  std::stable_partition(fields.begin(), fields.end(),
                        [&](const Term& term) { return !source->format.contains(term.name); });
  for (const Term& term : fields) {
    if (const absl::Status status = ApplyTerm(source->format, term, event.code); !status.ok())
      return Unknown(absl::StrCat(spec.text, ": ", status.message()));
    event.name = spec.text;
    event.native_config.reset();
  }
  return event;
}

absl::StatusOr<Event> Resolver::ResolvePfm(const EventSpec& spec) const {
  const CpuModel* model = machine_.catalog->ModelOf(core_.id);
  const std::string forced = machine_.is_from_catalog && model != nullptr ? model->pfm_name : "";
  if (machine_.is_from_catalog && forced.empty()) {
    return Unknown(absl::StrCat("libpfm4 cannot encode events for ", core_.Describe(),
                                " from this host; use event_tables"));
  }
  PMU_ASSIGN_OR_RETURN(const PfmEvent encoded, EncodeWithPfm(spec.name, forced));
  std::optional<Event> event;
  for (const GenericEvent& generic : GenericEvents()) {
    if (generic.type == encoded.type && generic.config == encoded.code[0])
      event = FromGeneric(generic, core_);
  }
  for (const Source& source : machine_.sources) {
    if (!event && source.type == encoded.type) event = EventOf(source, spec.text, encoded.code);
  }
  if (encoded.type == core_.source.type ||
      (encoded.type == PERF_TYPE_RAW && !machine_.IsHybrid())) {
    event = EventOf(core_.source, spec.text, encoded.code);
  }
  if (!event) {
    return Reason(Cause::kCoreType, spec.text, " is for another PMU than that of ",
                  core_.Describe())
        .Advising("; add a variant for this core");
  }
  event->modes = encoded.modes;
  return *event;
}

const Source* Resolver::FindSource(absl::string_view written) const {
  if (written == "cpu" || core_.source.AnswersTo(written)) return &core_.source;
  const bool is_other_kind = std::ranges::any_of(
      machine_.cores, [&](const Core& other) { return other.source.name == written; });
  if (is_other_kind) return nullptr;
  // One Arm PMU has several names, by firmware and kernel version.
  if (absl::StartsWith(written, "armv8_pmuv3") && core_.id.IsArm()) return &core_.source;
  if (unit_ != nullptr && unit_->AnswersTo(written)) return unit_;
  for (const Source& source : machine_.sources) {
    if (source.AnswersTo(written)) return &source;
    // The catalog has one source for all units of a family.
    if (machine_.is_from_catalog && source.AnswersTo(Source{.name = std::string(written)}.Family()))
      return &source;
  }
  return nullptr;
}

}  // namespace pmu
