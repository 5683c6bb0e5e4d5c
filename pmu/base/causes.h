// Every reason why a number can be missing, as the fields of CauseInfo. Where several apply, the
// first is reported. A typo comes before a missing PMU, so that `check` finds it on a virtual
// machine. docs/statuses.md explains each. Whoever includes this list defines PMU_CAUSE first.
PMU_CAUSE(kNone, "", kOk)
PMU_CAUSE(kCpuModel, "cpu_model", kWrongCpu)
PMU_CAUSE(kCoreType, "core_type", kWrongCpu)
PMU_CAUSE(kTopdownUnderBpf, "topdown_under_bpf", kWrongCpu)
PMU_CAUSE(kUnknownEvent, "unknown_event", kUnknownEvent)
PMU_CAUSE(kWrongScope, "wrong_scope", kUnknownEvent)
PMU_CAUSE(kNoPmu, "no_pmu", kNoPmu)
PMU_CAUSE(kEventNotOffered, "event_not_offered", kNoPmu)
PMU_CAUSE(kNoTracefs, "no_tracefs", kNoPmu)
PMU_CAUSE(kNoBpf, "no_bpf", kNoPmu, kNoGap,
          "This needs BPF, which the kernel refuses. The bundle's status says why.")
PMU_CAUSE(kBpfFailed, "bpf_failed", kNoPmu, kNoGap,
          "The BPF program has failed, and is loaded again.")
PMU_CAUSE(kNoDropCount, "no_drop_count", kNoPmu, kNoGap,
          "The dataplane does not count drops here. If workers share a port whose drops it counts, "
          "those are in the row for the whole target.")
PMU_CAUSE(kSlowRefresh, "slow_refresh", kNoPmu, kNoGap,
          "VPP refreshes its counts too seldom for sample_interval. Lower its update-interval.")
PMU_CAUSE(kWaitsNeedBpf, "waits_need_bpf", kNoPmu, kNoGap,
          "Only BPF can tell how long a cgroup's tasks have waited, and for whom.")
PMU_CAUSE(kNoSchedulerTimes, "no_scheduler_times", kNoPmu, kNoGap,
          "The kernel does not show this time here. The bundle's status says more.")
PMU_CAUSE(kSharedLimit, "shared_limit", kNoPmu, kNoGap,
          "It shares a CPU limit with others, so its own part of the throttling is not known. "
          "Count its cgroup with BPF.")
PMU_CAUSE(kBriefTasks, "brief_tasks", kNoPmu, kNoGap,
          "Too many of the command's threads ended before their waits could be read.")
PMU_CAUSE(kSystemError, "system_error", kNoPmu)
PMU_CAUSE(kUnreliable, "unreliable", kUnreliable, kLeavesGap)
PMU_CAUSE(kImpossible, "impossible", kUnreliable, kNoGap,
          "The counts contradict each other. They are wrong, or the work changed between the "
          "turns of the bundle's groups.")
PMU_CAUSE(kPrivilege, "privilege", kPermission, kLeavesGap,
          "The exporter lacks the privilege. The bundle's status says which.")
PMU_CAUSE(
    kPidNamespace, "pid_namespace", kPermission, kNoGap,
    "The thread is not in the exporter's /proc. Run the exporter in the host's PID namespace.")
PMU_CAUSE(kUnreadableCgroup, "unreadable_cgroup", kPermission, kLeavesGap)
PMU_CAUSE(kProbeStopped, "probe_stopped", kPermission, kLeavesGap)
PMU_CAUSE(kNameTaken, "name_taken", kPermission, kLeavesGap)
PMU_CAUSE(kTooManyEvents, "too_many_events", kDoesNotFit)
PMU_CAUSE(kDeadCounter, "dead_counter", kDoesNotFit)
PMU_CAUSE(kGivenUp, "given_up", kDoesNotFit)
PMU_CAUSE(kCountersTaken, "counters_taken", kNotScheduled, kLeavesGap)
PMU_CAUSE(kLostTurns, "lost_turns", kNotScheduled)
PMU_CAUSE(kDescriptors, "descriptors", kFdLimit, kLeavesGap,
          "The exporter has too few file descriptors.")
PMU_CAUSE(kMaxInstances, "max_instances", kFdLimit, kLeavesGap)
PMU_CAUSE(kMaxSeries, "max_series", kFdLimit, kLeavesGap)
PMU_CAUSE(kBpfLimit, "bpf_limit", kFdLimit, kNoGap, "A map of the BPF program is full.")
PMU_CAUSE(kProbeLimit, "probe_limit", kFdLimit, kLeavesGap)
PMU_CAUSE(kOldProbe, "old_probe", kNoMatch, kLeavesGap)
PMU_CAUSE(kProbeSocket, "probe_socket", kNoMatch, kLeavesGap)
PMU_CAUSE(kProbeRefused, "probe_refused", kNoMatch, kLeavesGap)
PMU_CAUSE(kProbeStalled, "probe_stalled", kNoMatch, kLeavesGap)
PMU_CAUSE(kThreadTaken, "thread_taken", kNoMatch)
PMU_CAUSE(kLateStart, "late_start", kNoMatch)
PMU_CAUSE(kFoundLate, "found_late", kNoMatch)
PMU_CAUSE(kEndedUnread, "ended_unread", kNoMatch)
PMU_CAUSE(kMissedSwitch, "missed_switch", kNoMatch)
PMU_CAUSE(kProbeLoss, "probe_loss", kNoMatch)
PMU_CAUSE(kCpuOffline, "cpu_offline", kNoMatch, kLeavesGap)
PMU_CAUSE(kCpuExcluded, "cpu_excluded", kNoMatch)
PMU_CAUSE(kNoCgroupFs, "no_cgroup_fs", kNoMatch)
PMU_CAUSE(kNoPidfile, "no_pidfile", kNoMatch)
PMU_CAUSE(kProcessHangs, "process_hangs", kNoMatch)
PMU_CAUSE(kExec, "exec", kNoMatch)
PMU_CAUSE(kLostChild, "lost_child", kNoMatch)
PMU_CAUSE(kEarlierChildren, "earlier_children", kNoMatch)
PMU_CAUSE(kUnscraped, "unscraped", kNoMatch)
PMU_CAUSE(kCountsCleared, "counts_cleared", kNoMatch)
PMU_CAUSE(kNoDataplaneCount, "no_dataplane_count", kNoMatch, kNoGap,
          "The dataplane has no such count here.")
PMU_CAUSE(kSourceDown, "source_down", kNoMatch, kNoGap, "The source of this count does not answer.")
PMU_CAUSE(kNoWorker, "no_worker", kNoMatch, kNoGap,
          "The dataplane has no worker for this instance.")
PMU_CAUSE(kEnded, "ended", kNoMatch, kNoGap, "The thread, process, cgroup or region has ended.")
PMU_CAUSE(kNoCounter, "no_counter", kNoMatch)
PMU_CAUSE(kNothingSelected, "nothing_selected", kNoMatch)
PMU_CAUSE(kDiscoveryOverdue, "discovery_overdue", kNoMatch)
PMU_CAUSE(kStopped, "stopped", kStopped)
PMU_CAUSE(kFirstTurn, "first_turn", kNotScheduled)
PMU_CAUSE(kUserOnly, "user_only", kUserOnly)
PMU_CAUSE(kMediatedPmu, "mediated_pmu", kPartial)
PMU_CAUSE(kDoubtfulPackets, "doubtful_packets", kPartial)
PMU_CAUSE(kTooShort, "too_short", kPartial, kNoGap,
          "The region is too short to tell from the probe's own cost. Put more work in each call. "
          "For the time of VPP's nodes, use a target with nodes.")

// These concern single figures, and never a status.
PMU_CAUSE(kJustStarted, "just_started", kOk, kNoGap,
          "Counting has just started or resumed. The next reading gives a value.")
PMU_CAUSE(
    kGap, "gap", kOk, kNoGap,
    "Some work went uncounted in this time, and the bundle's status says why. Figures start again "
    "from here.")
PMU_CAUSE(
    kNotScheduled, "not_scheduled", kOk, kNoGap,
    "The bundle had no turn on the PMU's counters in this time. Under max_overhead, it can also "
    "be that no call was sampled.")
PMU_CAUSE(kIdle, "idle", kOk, kNoGap,
          "Nothing ran here in this time, so there is nothing to divide by.")
PMU_CAUSE(kNoCalls, "no_calls", kOk, kNoGap,
          "The formula uses calls, which only a target of regions or nodes has.")
PMU_CAUSE(
    kNoPacketSource, "no_packet_source", kOk, kNoGap,
    "The formula uses packets, and this target has no packet source. A target in a configuration "
    "file gets one from its setting \"packets\".")
PMU_CAUSE(kPacketSourceDown, "packet_source_down", kOk, kNoGap,
          "The target's packet source is down.")
PMU_CAUSE(kPacketsOnlyInTotal, "packets_only_in_total", kOk, kNoGap,
          "The packet source counts only for the whole target, so the figure is in that row.")
PMU_CAUSE(kPacketsUnknown, "packets_unknown", kOk, kNoGap,
          "The packet source has no count for this instance, which is not one of its workers.")
PMU_CAUSE(
    kPacketsRestarted, "packets_restarted", kOk, kNoGap,
    "The packet count has just started, restarted or been cleared. The figure returns within one "
    "window.")
PMU_CAUSE(kOneCoreType, "one_core_type", kOk, kNoGap,
          "Packets are not known for each type of core, so the figure is in the row for all types.")
PMU_CAUSE(kInstancesMissing, "instances_missing", kOk, kNoGap,
          "Some instances are not counted, so this sum does not cover the work for all packets.")
PMU_CAUSE(kNoPackets, "no_packets", kOk, kNoGap, "No packet was handled in this time.")
PMU_CAUSE(kAwaitsDataplane, "awaits_dataplane", kOk, kNoGap,
          "The dataplane has not yet published two sets of counts. VPP publishes every 10 s by "
          "default.")
PMU_CAUSE(kUnknownInput, "unknown_input", kOk, kNoGap,
          "The formula uses a counter or a host value that is not known on this machine.")
PMU_CAUSE(kZeroDivisor, "zero_divisor", kOk, kNoGap,
          "A divisor in the formula was zero in this time, or the result was out of range.")
