// Why an event does not resolve.

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "pmu/base/reason.h"
#include "pmu/base/text.h"
#include "pmu/events/generic_events.h"
#include "pmu/events/resolver.h"

namespace pmu {
namespace {

std::string AdviceFor(const Catalog& catalog, absl::string_view family) {
  const CatalogSource* known = catalog.FindSource(family);
  return absl::StrCat(". Virtual machines rarely have that PMU; on bare metal, ",
                      known != nullptr && !known->advice.empty()
                          ? known->advice
                          : "load its driver or use a newer kernel");
}

}  // namespace

absl::Status Resolver::ExplainAbsentSource(absl::string_view family) const {
  if (machine_.is_from_catalog) {
    return Reason(Cause::kEventNotOffered, "--cpu knows no source ", Quoted(family), " on ",
                  core_.Describe())
        .Advising("; run this command on a host that has that CPU");
  }
  const CatalogSource* known = machine_.catalog->FindSource(family);
  return Reason(Cause::kEventNotOffered, "this machine has no source ", Quoted(family))
      .Advising(known != nullptr && !known->cpus.empty() ? AdviceFor(*machine_.catalog, family)
                                                         : "; see: pmu_exporter show source");
}

// Uses the catalog to tell apart a typo, another CPU's event, and one that the kernel hides.
absl::Status Resolver::ExplainAbsent(absl::string_view family, const std::string& name) const {
  const std::string written =
      family.empty() || family == "cpu" ? name : absl::StrCat(family, "/", name, "/");
  std::vector<std::string> elsewhere;
  for (const CatalogEvent& known : machine_.catalog->events) {
    const absl::string_view home = known.source.empty() ? "cpu" : absl::string_view(known.source);
    if (!absl::EqualsIgnoreCase(known.name, name)) continue;
    if (!family.empty() && family != home && family != absl::StripPrefix(home, "uncore_")) continue;
    if (known.EncodingFor(core_.name) != nullptr) {
      return Reason(Cause::kEventNotOffered, "the kernel does not offer ", home, "/", known.name,
                    "/ here")
          .Advising(AdviceFor(*machine_.catalog, home));
    }
    for (const CatalogEvent::Encoding& encoding : known.encodings) {
      if (encoding.cpus.empty()) elsewhere.push_back(known.vendor + " CPUs");
      elsewhere.insert(elsewhere.end(), encoding.cpus.begin(), encoding.cpus.end());
    }
  }
  if (!elsewhere.empty()) {
    const char* verdict =
        core_.name.model.empty() ? " is not known to exist on " : " does not exist on ";
    return Reason(Cause::kCpuModel, written, verdict, core_.Describe(), ". It is listed for ",
                  JoinWords(machine_.catalog->Summarize(elsewhere)))
        .Advising("; on this CPU, leave out any bundle that requires the event");
  }
  const CatalogSource* known = machine_.catalog->FindSource(family);
  const bool is_known_source = known != nullptr && !known->cpus.empty();
  const std::string near = is_known_source ? "" : DidYouMean(written, KnownNames());
  if (!family.empty() && FindSource(family) == nullptr && near.empty())
    return ExplainAbsentSource(family);
  if (!machine_.uncore_table_fault.ok() && near.empty()) {
    return Reason(Cause::kUnknownEvent, "unknown event ", Quoted(written))
        .Advising(absl::StrCat("; it may be in a table that failed to load: ",
                               machine_.uncore_table_fault.message()));
  }
  return Reason(Cause::kUnknownEvent, "unknown event ", Quoted(written))
      .Advising(near.empty() ? "; check its spelling, or add the vendor's tables to event_tables"
                             : near);
}

std::vector<std::string> Resolver::KnownNames() const {
  std::vector<std::string> names;
  for (const GenericEvent& generic : GenericEvents())
    names.insert(names.end(), generic.names.begin(), generic.names.end());
  for (const CatalogEvent& known : machine_.catalog->events) {
    const bool is_core = known.source.empty() || known.source == "cpu";
    names.push_back(is_core ? known.name : absl::StrCat(known.source, "/", known.name, "/"));
  }
  for (const TableEvent& listed : core_.table_events) names.push_back(listed.name);
  for (const UncoreEvent& listed : machine_.uncore_events) names.push_back(listed.name);
  for (const Alias& alias : core_.source.aliases) names.push_back(alias.name);
  for (const Source& source : machine_.sources) {
    for (const Alias& alias : source.aliases)
      names.push_back(absl::StrCat(source.Family(), "/", alias.name, "/"));
  }
  return names;
}

}  // namespace pmu
