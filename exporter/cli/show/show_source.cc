#include <iostream>

#include "absl/strings/str_cat.h"
#include "exporter/base/json.h"
#include "exporter/cli/command_context.h"
#include "exporter/cli/commands.h"
#include "exporter/cli/text_table.h"
#include "pmu/base/status.h"
#include "pmu/base/text.h"
#include "pmu/events/event_listing.h"
#include "pmu/events/tracepoints.h"

namespace exporter {
namespace {

std::string SourceDescription(const pmu::Machine& machine, const pmu::Source& source) {
  for (const pmu::Core& core : machine.cores) {
    if (&core.source != &source) continue;
    return absl::StrCat("Counters of each ", core.Describe(), " core.",
                        core.has_pmu ? "" : " They are not available on this machine.");
  }
  for (const pmu::CatalogSource& known : machine.catalog->sources) {
    if (known.source.name == source.Family()) return known.description;
  }
  if (source.name == "software") return "Counted by the kernel, on any machine.";
  if (source.name == "tracepoint") return "The kernel's tracepoints.";
  if (!source.description.empty()) return source.description;
  return source.kind == pmu::Source::Kind::kUncore
             ? "An uncore unit: a PMU outside the cores, such as a memory controller's."
             : "Another source of events that the kernel offers.";
}

void AddInstances(const Host& host, const pmu::Source& source, Json& instances) {
  if (source.kind == pmu::Source::Kind::kReported) {
    // VPP's graph nodes are published as regions.
    for (const char* scope : {"cpu", "thread", "region"})
      instances.push_back({{"type", scope}, {"name", source.name}, {"cpus", ""}});
    return;
  }
  pmu::CpuList cpus = pmu::ReadSourceCpus(host.roots(), source);
  if (cpus.empty()) cpus = host.topology.online;
  const std::string on = host.machine->is_from_catalog ? "" : pmu::FormatCpuList(cpus);
  if (source.kind == pmu::Source::Kind::kUncore) {
    instances.push_back({{"type", "uncore"}, {"name", source.name}, {"cpus", on}});
    return;
  }
  for (const char* scope : {"cpu", "thread", "cgroup", "region"})
    instances.push_back({{"type", scope}, {"name", source.name}, {"cpus", on}});
}

Json EventsOfSource(const pmu::Machine& machine, const std::vector<pmu::ListedEvent>& all,
                    const pmu::Source& source) {
  Json events = Json::array();
  for (const pmu::ListedEvent& listed : all) {
    if (listed.event.source != source.name) continue;
    events.push_back({{"name", listed.event.name},
                      {"code", pmu::DescribeEvent(machine, listed.event)},
                      {"description", listed.description}});
  }
  if (const auto directory = pmu::FindTracepointDirectory(machine.roots);
      source.name == "tracepoint" && directory.ok()) {
    for (const std::string& name : pmu::ListTracepoints(*directory))
      events.push_back({{"name", name}, {"code", ""}, {"description", ""}});
  }
  return events;
}

// The units of a family are one source with several instances.
Json DescribeSources(const Host& host) {
  const pmu::Machine& machine = *host.machine;
  const std::vector<pmu::ListedEvent> all = pmu::ListEvents(machine);
  const pmu::Source software{.name = "software"};
  std::vector sources =
      pmu::Mapped(machine.cores, [](const pmu::Core& core) { return &core.source; });
  if (machine.FindSource("software") == nullptr) sources.push_back(&software);
  for (const pmu::Source& source : machine.sources) sources.push_back(&source);
  Json by_name = Json::object();
  for (const pmu::Source* source : sources) {
    const bool is_core = source->kind == pmu::Source::Kind::kCore;
    const std::string name = is_core ? source->name : std::string(source->Family());
    if (!by_name.contains(name)) {
      by_name[name] = {{"name", name},
                       {"description", SourceDescription(machine, *source)},
                       {"events", EventsOfSource(machine, all, *source)},
                       {"instances", Json::array()}};
    }
    if (!is_core || machine.cores[0].has_pmu)
      AddInstances(host, *source, by_name[name]["instances"]);
  }
  return by_name;
}

void PrintSource(const Json& source, const Style& style) {
  std::cout << style.Paint(source["name"].get<std::string>(), Style::Tone::kHeading) << ": "
            << source["description"].get<std::string>() << "\n\n";
  TextTable events({{"Event"}, {"Code"}, {"Description"}});
  for (const Json& event : source["events"])
    events.Add({event["name"], event["code"], event["description"]});
  TextTable instances({{"Instance type"}, {"Source"}, {"CPUs"}});
  for (const Json& one : source["instances"])
    instances.Add({one["type"], one["name"], one["cpus"]});
  for (const TextTable* table : {&events, &instances}) {
    if (!table->empty()) std::cout << table->Render(style, 2) << "\n";
  }
}

}  // namespace

ExitStatus RunShowSource(const Options& options) {
  PMU_ASSIGN_OR_RETURN(const CommandContext context, LoadCommandContext(options));
  const Json all = DescribeSources(context.host);
  std::vector<std::string> known;
  for (const auto& source : all.items()) known.push_back(source.key());
  Json chosen = Json::array();
  for (const std::string& name : options.names.empty() ? known : options.names) {
    const std::string family(pmu::Source{.name = name}.Family());
    if (!all.contains(name) && !all.contains(family))
      return pmu::NotFound("unknown source ", pmu::Quoted(name), pmu::DidYouMeanOneOf(name, known));
    chosen.push_back(all[all.contains(name) ? name : family]);
  }
  const Style style = Style::OfStandardOutput();
  if (options.json) {
    std::cout << JsonText(chosen, 2);
  } else if (options.verbose || !options.names.empty()) {
    for (const Json& source : chosen) PrintSource(source, style);
  } else {
    TextTable table({{"Name"}, {"Events", true}, {"Description"}});
    for (const Json& source : chosen)
      table.Add({source["name"], absl::StrCat(source["events"].size()), source["description"]});
    std::cout << table.Render(style);
  }
  return 0;
}

}  // namespace exporter
