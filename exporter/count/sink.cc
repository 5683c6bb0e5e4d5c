#include "exporter/count/sink.h"

#include "exporter/series/attribution.h"

namespace exporter {

std::unique_ptr<DeltaAccumulator> Sink::Start(const Instance& instance,
                                              std::span<const GroupSpec* const> groups,
                                              std::optional<pmu::Nanos> since) {
  const TargetKind& kind = *target.layout->kind;
  const auto known = store_.by_labels().find(instance.labels->text);
  // A probe can report any count, and must not add to the totals of the name's earlier user.
  if (kind.UsesProbe() && known != store_.by_labels().end() &&
      known->second.user != instance.user && known->second.instances == 0)
    store_.Drop(known->second, at.now);
  Series& series = store_.SeriesFor(instance.labels, instance.key);
  series.user = instance.user;
  if (instance.info != nullptr) series.info = instance.info;
  static const auto kForEver = std::make_shared<const char>();
  series.pin = kind.is_hardware ? kForEver : instance.pin;
  auto counts = std::make_unique<DeltaAccumulator>(
      *target.layout, groups, series, store_,
      kind.is_hardware ? std::optional(instance.placements[0].domain) : std::nullopt);
  // A commit gives new series their baseline at its end, when it has their packets.
  if (since.value_or(at.now) < at.now || at.is_reading) counts->BeginAt(since.value_or(at.now));
  return counts;
}

void Sink::AddTimeBeforeFound(std::uint64_t time) {
  if (time == 0) return;
  const char* cure = "Count their process or cgroup with BPF, or shorten discovery_interval";
  if (target.layout->kind->lead == TargetKind::Lead::kBpf)
    cure =
        "BPF counts a process from its exec only if it matches by name or command line then. "
        "Select it by those, or select its parent";
  store_.uncounted().Add(time, {Cause::kFoundLate,
                                "some recent CPU time is not counted, because instances used it "
                                "before they were found. ",
                                cure});
}

void Sink::AddTimeOfUnseenThreads(std::uint64_t time) {
  if (time == 0) return;
  store_.uncounted().Add(time, {Cause::kEndedUnread,
                                "some recent CPU time is not counted, because threads "
                                "ended before they could be found or read. Count their process or "
                                "cgroup with BPF, or name the lasting ones with thread"});
}

void Sink::AddPackets(const absl::StatusOr<Report>& report) {
  const TargetSpec& spec = *target.spec;
  packet_source_ = AttributePackets(report, spec.config, *target.layout, at.now, store_);
  // Totals can be divided only if the packets stand still while the counters do.
  const auto is_stopped = [&](const auto& bundle) {
    return spec.stopped_bundles.contains(bundle->name);
  };
  if (std::ranges::all_of(spec.config.bundles, is_stopped))
    store_.BreakReports(Cause::kPacketsUnknown);
}

void Sink::AddEvents(const std::string& source, const absl::StatusOr<Report>& report) {
  const Reason note = AttributeEvents(source, report, *target.layout, at.now, store_);
  if (!packet_source_ || packet_source_->cause() == Cause::kSourceDown || note.ok()) return;
  packet_source_ = Reason(note.cause(), packet_source_->message(),
                          packet_source_->ok() ? "" : ". Also, ", note.message());
}

void Sink::SetInfos(InfoMaker info, bool only_missing) {
  for (auto& [text, series] : store_.by_labels()) {
    if (series.info == nullptr || !only_missing) series.info = info(*series.labels, series.info);
  }
}

bool Sink::HasPublished(const std::string& prefix) const {
  for (auto next = store_.by_labels().lower_bound(prefix);
       next != store_.by_labels().end() && next->first.starts_with(prefix); ++next) {
    if (next->second.first_snapshot != kNoSnapshot) return true;
  }
  return false;
}

}  // namespace exporter
