#include "pmu/base/reason.h"

#include <array>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"

namespace pmu {
namespace {

using Status = BundleStatus;
constexpr bool kLeavesGap = true;

constexpr auto kCauses = std::to_array<CauseInfo>({
    {Cause::kNone, "", Status::kOk},
    {Cause::kCpuModel, "cpu_model", Status::kWrongCpu},
    {Cause::kCoreType, "core_type", Status::kWrongCpu},
    {Cause::kTopdownUnderBpf, "topdown_under_bpf", Status::kWrongCpu},
    {Cause::kUnknownEvent, "unknown_event", Status::kUnknownEvent},
    {Cause::kWrongScope, "wrong_scope", Status::kUnknownEvent},
    {Cause::kNoPmu, "no_pmu", Status::kNoPmu},
    {Cause::kEventNotOffered, "event_not_offered", Status::kNoPmu},
    {Cause::kNoTracefs, "no_tracefs", Status::kNoPmu},
    {Cause::kNoBpf, "no_bpf", Status::kNoPmu},
    {Cause::kBpfFailed, "bpf_failed", Status::kNoPmu},
    {Cause::kNoDropCount, "no_drop_count", Status::kNoPmu, false,
     "The dataplane does not count drops here. If workers share a port whose drops it counts, "
     "those are in the row for the whole target."},
    {Cause::kNoDataplaneCount, "no_dataplane_count", Status::kNoPmu, false,
     "The dataplane does not count these ticks here."},
    {Cause::kSystemError, "system_error", Status::kNoPmu},
    {Cause::kUnreliable, "unreliable", Status::kUnreliable, kLeavesGap},
    {Cause::kImpossible, "impossible", Status::kUnreliable},
    {Cause::kPrivilege, "privilege", Status::kPermission, kLeavesGap},
    {Cause::kPidNamespace, "pid_namespace", Status::kPermission},
    {Cause::kUnreadableCgroup, "unreadable_cgroup", Status::kPermission, kLeavesGap},
    {Cause::kProbeStopped, "probe_stopped", Status::kPermission, kLeavesGap},
    {Cause::kNameTaken, "name_taken", Status::kPermission, kLeavesGap},
    {Cause::kTooManyEvents, "too_many_events", Status::kDoesNotFit},
    {Cause::kDeadCounter, "dead_counter", Status::kDoesNotFit},
    {Cause::kCountersTaken, "counters_taken", Status::kNotScheduled, kLeavesGap},
    {Cause::kLostTurns, "lost_turns", Status::kNotScheduled},
    {Cause::kDescriptors, "descriptors", Status::kFdLimit, kLeavesGap},
    {Cause::kMaxInstances, "max_instances", Status::kFdLimit, kLeavesGap},
    {Cause::kMaxSeries, "max_series", Status::kFdLimit, kLeavesGap},
    {Cause::kBpfLimit, "bpf_limit", Status::kFdLimit},
    {Cause::kProbeLimit, "probe_limit", Status::kFdLimit, kLeavesGap},
    {Cause::kOldProbe, "old_probe", Status::kNoMatch, kLeavesGap},
    {Cause::kProbeSocket, "probe_socket", Status::kNoMatch, kLeavesGap},
    {Cause::kProbeRefused, "probe_refused", Status::kNoMatch, kLeavesGap},
    {Cause::kProbeStalled, "probe_stalled", Status::kNoMatch, kLeavesGap},
    {Cause::kThreadTaken, "thread_taken", Status::kNoMatch},
    {Cause::kLateStart, "late_start", Status::kNoMatch},
    {Cause::kProbeLoss, "probe_loss", Status::kNoMatch},
    {Cause::kCpuOffline, "cpu_offline", Status::kNoMatch, kLeavesGap},
    {Cause::kCpuExcluded, "cpu_excluded", Status::kNoMatch},
    {Cause::kNoCgroupFs, "no_cgroup_fs", Status::kNoMatch},
    {Cause::kNoPidfile, "no_pidfile", Status::kNoMatch},
    {Cause::kProcessHangs, "process_hangs", Status::kNoMatch},
    {Cause::kExec, "exec", Status::kNoMatch},
    {Cause::kLostChild, "lost_child", Status::kNoMatch},
    {Cause::kUnscraped, "unscraped", Status::kNoMatch},
    {Cause::kSourceDown, "source_down", Status::kNoMatch, false,
     "The source of this count does not answer."},
    {Cause::kNoWorker, "no_worker", Status::kNoMatch, false,
     "The dataplane has no worker for this instance."},
    {Cause::kEnded, "ended", Status::kNoMatch, false,
     "The thread, process, cgroup or region has ended."},
    {Cause::kNoCounter, "no_counter", Status::kNoMatch},
    {Cause::kNothingSelected, "nothing_selected", Status::kNoMatch},
    {Cause::kDiscoveryOverdue, "discovery_overdue", Status::kNoMatch},
    {Cause::kStopped, "stopped", Status::kStopped},
    {Cause::kFirstTurn, "first_turn", Status::kNotScheduled},
    {Cause::kUserOnly, "user_only", Status::kUserOnly},
    {Cause::kTooShort, "too_short", Status::kPartial, false,
     "The region is too short to tell from the probe's own cost. Put more work in each call."},
    {Cause::kJustStarted, "just_started", Status::kOk, false,
     "Counting has just started or resumed. The next reading gives a value."},
    {Cause::kGap, "gap", Status::kOk, false,
     "Some work went uncounted in this time, and the bundle's status says why. Figures start again "
     "from here."},
    {Cause::kNotScheduled, "not_scheduled", Status::kOk, false,
     "The bundle had no turn on the PMU's counters in this time. Under max_overhead, it can also "
     "be that no call was sampled."},
    {Cause::kIdle, "idle", Status::kOk, false,
     "Nothing ran here in this time, so there is nothing to divide by."},
    {Cause::kNoCalls, "no_calls", Status::kOk, false,
     "The formula uses calls, which only a target of regions or nodes has."},
    {Cause::kNoPacketSource, "no_packet_source", Status::kOk, false,
     "The formula uses packets, and this target has no packet source. A target in a configuration "
     "file gets one from its setting \"packets\"."},
    {Cause::kPacketSourceDown, "packet_source_down", Status::kOk, false,
     "The target's packet source is down."},
    {Cause::kPacketsOnlyInTotal, "packets_only_in_total", Status::kOk, false,
     "The packet source counts only for the whole target, so the figure is in that row."},
    {Cause::kPacketsUnknown, "packets_unknown", Status::kOk, false,
     "The packet source has no count for this instance, which is not one of its workers."},
    {Cause::kPacketsRestarted, "packets_restarted", Status::kOk, false,
     "The packet count has just started, restarted or been cleared. The figure returns within one "
     "window."},
    {Cause::kOneCoreType, "one_core_type", Status::kOk, false,
     "Packets are not known for each type of core, so the figure is in the row for all types."},
    {Cause::kInstancesMissing, "instances_missing", Status::kOk, false,
     "Some instances are not counted, so this sum does not cover the work for all packets."},
    {Cause::kNoPackets, "no_packets", Status::kOk, false, "No packet was handled in this time."},
    {Cause::kAwaitsDataplane, "awaits_dataplane", Status::kOk, false,
     "The dataplane has not yet published two sets of counts. VPP publishes every 10 s by "
     "default."},
    {Cause::kUnknownInput, "unknown_input", Status::kOk, false,
     "The formula uses a counter or a host value that is not known on this machine."},
    {Cause::kZeroDivisor, "zero_divisor", Status::kOk, false,
     "A divisor in the formula was zero in this time, or the result was out of range."},
});
static_assert([] {
  for (std::size_t i = 0; i < kCauses.size(); ++i) {
    if (kCauses[i].cause != static_cast<Cause>(i)) return false;
  }
  return kCauses.back().cause == Cause::kZeroDivisor;
}());

// The payload is the cause's byte, and then the advice.
constexpr absl::string_view kPayloadKey = "pmu.Reason";

}  // namespace

absl::string_view StatusName(BundleStatus status) {
  static constexpr std::array kNames = {
      "ok",       "user_only",  "partial",    "wrong_cpu",    "unknown_event",
      "no_pmu",   "unreliable", "permission", "does_not_fit", "not_scheduled",
      "fd_limit", "no_match",   "stopped"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::span<const CauseInfo> AllCauses() { return kCauses; }

Reason Reason::Advising(absl::string_view advice) const {
  Reason advised(cause_, message(), advice);
  advised.advice_size_ = advice.size();
  return advised;
}

Reason Reason::Of(const absl::Status& error, Cause otherwise) {
  if (error.ok()) return {};
  const absl::string_view message = error.message();
  const auto payload = error.GetPayload(kPayloadKey);
  if (!payload) return {otherwise, message};
  const std::size_t fact_size = message.size() - (payload->size() - 1);
  return Reason(static_cast<Cause>((*payload)[0]), message.substr(0, fact_size))
      .Advising(message.substr(fact_size));
}

Reason::operator absl::Status() const {
  if (ok()) return absl::OkStatus();
  absl::Status error = absl::FailedPreconditionError(message());
  error.SetPayload(kPayloadKey,
                   absl::Cord(static_cast<char>(cause_) + message_->substr(fact().size())));
  return error;
}

}  // namespace pmu
