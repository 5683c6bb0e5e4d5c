#pragma once

#include <stdbool.h>
#include <stdint.h>

// What the probe and the exporter exchange: messages of one size on a SOCK_SEQPACKET socket, and
// for each thread a file in memory that the exporter makes and the thread writes. Any change to
// either takes a new version. The exporter refuses a probe of another, and says so in the status.

#define PMU_PROBE_DEFAULT_SOCKET "/run/pmu_exporter/probe.sock"

enum {
  kProbeVersion = 3,
  kProbeMaxRegions = 4096,  // Including zero, which is no region.
  kProbeMaxThreads = 1024,
  kProbeMaxDepth = 1024,
  kProbeMaxGroups = 8,
  kProbeMaxEvents = 64,  // In all groups of a thread together.
  kProbeNameSize = 64,
  kProbeHeartbeatNanoseconds = 5 * 1000 * 1000,
};

enum ProbeMessageKind {
  // From the probe. The hello comes first: `number` is the id of the probe's own thread, and `name`
  // the process's. If that thread ends without a goodbye, the probe has had to stop.
  kProbeHello = 1,
  kProbeRegion,  // `number` is the region's, counting up from 1, and `name` its name.
  kProbeThread,  // `number` is the thread's id in its own namespace.
  kProbeThreadEnd,
  kProbeOmission,  // `number` is a ProbeOmission.
  kProbeGoodbye,   // The probe's thread ends, and no call is left out for that.
  // From the exporter. `number` tells one handover from the next.
  kProbeCount,  // With the memory's descriptor, then those of each group, its leader first.
  kProbeStop,
};

// Why calls were made that no thread's memory will show.
enum ProbeOmission {
  kProbeThreadEndedEarly = 1,  // It ended before it could be announced.
  kProbeTooManyThreads,
  kProbeTooManyRegions,
};
struct ProbeMessage {
  uint32_t version;  // It is the first word in every version.
  uint32_t kind;
  uint32_t thread;  // The probe's own token for it.
  uint32_t number;
  char name[kProbeNameSize];
  // These come with kProbeCount.
  uint32_t max_overhead_ppm;      // Zero means to read at every begin and end.
  uint32_t user_readable;         // A bit for each group whose counters may be read directly.
  uint32_t times_waiting_groups;  // Not zero if their pages can be trusted.
  uint8_t group_sizes[kProbeMaxGroups];  // Zero after the last.
};

// The memory is 64-bit words: a header, then a record for each region in the order of first use.
enum {
  kProbeHeaderRecords,
  kProbeHeaderState,        // A ProbePlanState.
  kProbeHeaderMissedCalls,  // Calls that the thread began while it had no groups.
  kProbeHeaderTooDeep,      // How often a begin has passed kProbeMaxDepth.
  // Under max_overhead, this is how a thread learns that time has passed, since a clock would cost
  // more than all else in an unread call. The thread clears it, and at the next beat the exporter
  // sets it to the nanoseconds since the beat before.
  kProbeHeaderHeartbeat,
  kProbeHeaderWords = 8
};

enum ProbePlanState {
  kProbePlanOffered,  // The probe has not taken it yet.
  kProbePlanActive,
  kProbePlanReleased,    // The thread will write no more.
  kProbePlanUnreadable,  // The program has closed the probe's descriptors, or forbids reading them.
  kProbePlanFiltered,    // The program has put a seccomp filter on the probe's thread.
};

// A record's counts are totals. After these words come each group's two times and its counts, and
// then the extra words.
enum {
  kProbeRecordSequence,  // Odd while the record is being written. Each stretch adds two.
  kProbeRecordRegion,
  kProbeRecordCalls,
  kProbeRecordPackets,
  kProbeRecordGroups,
};
enum {
  kProbeGroupTimes = 2,
  kProbeMaxSampleWords = kProbeMaxGroups * kProbeGroupTimes + kProbeMaxEvents
};

// A stretch is the time from one begin or end to the next. The probe's own cost in it depends on
// whether it ends the outermost region. Record kProbeMaxRegions + KIND sums empty stretches.
enum ProbeStretchKind { kProbeOutermost, kProbeNested, kProbeStretchKinds };

enum {
  kProbeExtraNested,  // The stretches of the kind kProbeNested, unless they are sampled.
  kProbeExtrasAtEachCall,
  // With max_overhead_ppm, each sample's times and counts are multiplied by its weight.
  kProbeExtraSamples = kProbeExtrasAtEachCall,
  kProbeExtraWeights,
  // The weighted sums that tell how a sample's time, by the first group, depends on its packets.
  kProbeExtraPackets,
  kProbeExtraSquaredPackets,
  kProbeExtraPacketsTimesTime,
  // The time of long stretches that were not read, as the heartbeat has shown it. Then the least
  // and the most that it would be, if those stretches were like the samples that count for them.
  kProbeExtraLongTime,
  kProbeExtraLeastLongTime,
  kProbeExtraMostLongTime,
  // The others are the probe's own.
  kProbeExtraCountdown,
  kProbeExtraGap,
  kProbeExtraSampledAt,
  kProbeExtraRecentStretches,
  kProbeExtraRecentTime,
  kProbeExtraSamplesSeen,
  kProbeExtrasSampled,
};

static inline uint64_t probe_record_words(uint64_t sample_words, bool is_sampled) {
  return kProbeRecordGroups + sample_words +
         (is_sampled ? kProbeExtrasSampled : kProbeExtrasAtEachCall);
}

static inline uint64_t probe_memory_bytes(uint64_t sample_words, bool is_sampled) {
  const uint64_t records = (uint64_t)kProbeMaxRegions + kProbeStretchKinds;
  return (kProbeHeaderWords + records * probe_record_words(sample_words, is_sampled)) *
         sizeof(uint64_t);
}
