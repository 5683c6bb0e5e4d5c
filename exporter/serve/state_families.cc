#include <map>

#include "absl/strings/str_replace.h"
#include "exporter/serve/exposition.h"
#include "exporter/serve/text_format.h"

namespace exporter {
namespace {

// Gathers series that turn up in any order by their families.
class Families {
 public:
  template <typename Number>
  void Add(const std::string& name, absl::string_view help, absl::string_view labels,
           Number value) {
    std::string& text = texts_[name];
    if (text.empty()) text = FamilyHeader(name, TypeOfFamily(name), help);
    absl::StrAppend(&text, labels.empty() ? name : SeriesStart(name, labels),
                    labels.empty() ? " " : "} ");
    AppendValue(value, text);
  }

  void AppendTo(std::string& text) const {
    for (const auto& [name, family] : texts_) text += family;
  }

 private:
  std::map<std::string, std::string> texts_;
};

std::string NumberLabel(absl::string_view name, std::int64_t value) {
  return LabelText(name, absl::StrCat(value));
}

void AddStatus(const TargetReport& target, const BundleReport& bundle, Families& families) {
  const std::string labels = target.label_text + LabelText("bundle", bundle.bundle->name);
  families.Add("pmu_bundle_up", "1 if the bundle counts on the target.", labels,
               pmu::Counts(bundle.status) ? 1 : 0);
  families.Add("pmu_bundle_status",
               "The status label says whether the bundle counts on the target, and if not, "
               "why. Always 1.",
               labels + LabelText("status", pmu::StatusName(bundle.status)), 1);
  for (const auto& [state, instances] :
       {std::pair{"counting", bundle.health.counting}, {"missing", bundle.health.missing}}) {
    families.Add("pmu_bundle_instances",
                 "Number of the target's instances, such as CPUs or threads, on which the "
                 "bundle is counting or is missing.",
                 labels + LabelText("state", state), std::uint64_t{instances});
  }
  // A target may have a label of that name, and a scrape with the same label twice is refused.
  std::string without_cause = labels;
  if (const auto own = std::ranges::find(target.labels, "cause", &Labels::Pairs::value_type::first);
      own != target.labels.end())
    absl::StrReplaceAll({{LabelText("cause", own->second), ""}}, &without_cause);
  for (const auto& [reason, instances] : bundle.health.Causes()) {
    families.Add(
        "pmu_bundle_problem",
        "The cause label gives a precise reason why the bundle's status is not ok. Always 1.",
        without_cause + LabelText("cause", InfoOf(reason.cause()).name), 1);
  }
}

void AddPackets(const TargetReport& target, std::uint64_t released, Families& families) {
  const std::string& target_label = target.label_text;
  if (target.packet_source) {
    families.Add("pmu_packet_source_up", "1 if the target's packet source answered.", target_label,
                 target.packet_source->cause() == Cause::kSourceDown ? 0 : 1);
  }
  if (target.total_packets) {
    families.Add("pmu_target_packets_total", "Packets that the whole target handled.", target_label,
                 target.total_packets->AsOf(released));
  }
  const std::string family = absl::StrCat("pmu_", ScopeName(target.kind->scope), "_packets_total");
  for (const auto& [labels, packets, calls] : target.packets) {
    families.Add(family, "Packets handled.", target_label + labels->text, packets.AsOf(released));
    if (!target.kind->has_calls) continue;
    families.Add("pmu_region_calls_total", "Completed calls of the region.",
                 target_label + labels->text, calls.AsOf(released));
  }
}

}  // namespace

std::string HostFamilies(const Host& host) {
  const pmu::Core& core = host.machine->cores[0];
  Families families;
  families.Add(
      "pmu_host_info", "The host's processor model, in the labels. Always 1.",
      absl::StrCat(
          LabelText("vendor", core.id.vendor), NumberLabel("family", core.id.family),
          NumberLabel("model", core.id.model), NumberLabel("stepping", core.id.stepping),
          LabelText("microarchitecture", core.name.model.empty() ? "unknown" : core.name.model)),
      1);
  for (const auto& [cpu, info] : host.topology.cpus) {
    families.Add(
        "pmu_cpu_info", "The topology of an online CPU, in the labels. Always 1.",
        absl::StrCat(NumberLabel("cpu", cpu), NumberLabel("core", info.core),
                     NumberLabel("socket", info.socket), NumberLabel("numa_node", info.numa_node),
                     LabelText("core_type", host.machine->cores[info.kind].core_type),
                     LabelText("isolated", info.isolated ? "true" : "false")),
        1);
  }
  std::string text;
  families.AppendTo(text);
  return text;
}

void AppendStateFamilies(const Snapshot& snapshot, std::uint64_t released, std::string& text) {
  Families families;
  families.Add("pmu_window_seconds",
               "The configured window: the minimum time over which ratios and rates are computed.",
               "", pmu::Seconds(snapshot.window));
  for (const TargetReport& target : snapshot.targets) {
    const std::string& target_label = target.label_text;
    for (const BundleReport& bundle : target.bundles) AddStatus(target, bundle, families);
    families.Add("pmu_exporter_gaps_total",
                 "Times that an instance's work went uncounted, for a cause that has passed.",
                 target_label, target.gaps.AsOf(released));
    if (target.uncounted_time) {
      families.Add("pmu_exporter_uncounted_seconds_total",
                   "CPU time of the target's instances whose work is in no count, as from before "
                   "they were found.",
                   target_label, static_cast<double>(target.uncounted_time->AsOf(released)) / 1e9);
    }
    if (target.missed_switches) {
      families.Add("pmu_exporter_missed_switches_total",
                   "Context switches that the BPF program did not see. The work around such a "
                   "switch is uncounted.",
                   target_label, target.missed_switches->AsOf(released));
    }
    if (target.max_overhead > 0) {
      families.Add("pmu_probe_max_overhead_ratio",
                   "The target's max_overhead: the share of a thread's time that its probe may "
                   "take. Probes measure only a sample of calls to stay below it.",
                   target_label, target.max_overhead);
    }
    AddPackets(target, released, families);
    const std::string info_family = absl::StrCat("pmu_", ScopeName(target.kind->scope), "_info");
    for (const auto& info : target.infos)
      families.Add(info_family,
                   "The known names of a cgroup or uncore unit, in the labels. Always 1.",
                   target_label + info->text, 1);
  }
  families.AppendTo(text);
}

}  // namespace exporter
