#pragma once

#include <stdint.h>

// What the probe and the exporter exchange: messages of one size on a SOCK_SEQPACKET socket, and
// for each thread a file in memory that the exporter makes and the thread writes. Applications
// keep their copy of the probe for years. So an addition must be one that the other side can
// overlook, with zero for "not told", and any other change takes a new version beside the old.

#define PMU_PROBE_DEFAULT_SOCKET "/run/pmu_exporter/probe.sock"

enum {
  kProbeVersion = 1,
  kProbeMaxRegions = 4096,  // Including zero, which is no region.
  kProbeMaxThreads = 1024,
  kProbeMaxDepth = 1024,
  kProbeMaxGroups = 8,
  kProbeMaxEvents = 64,  // In all groups of a thread together.
  kProbeNameSize = 64,
};

enum ProbeMessageKind {
  // From the probe.
  // `number` is the region's, counting up from 1, and `name` its name. `user_readable` is put to
  // another use: it is the id of the probe's own thread, whose end without kProbeGoodbye means that
  // the probe has had to stop.
  kProbeRegion = 1,
  kProbeThread,     // `number` is the thread's id in its own namespace, `name` the process's name.
  kProbeThreadEnd,  // With a `thread` of zero, `number` is a ProbeOmission or kProbeGoodbye.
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
enum { kProbeGoodbye = 100 };  // The probe's thread ends, and no call is left out for that.

// With kProbeCount. The exporter of the first release sends zeros, and its probe overlooks them.
struct ProbeOptions {
  uint32_t wants_own_cost;    // Records then have extra words, and two more tell the cost.
  uint32_t max_overhead_ppm;  // With wants_own_cost. Zero means to read at every begin and end.
};

struct ProbeMessage {
  uint32_t version;
  uint32_t kind;
  uint32_t thread;  // The probe's own token for it.
  uint32_t number;
  uint32_t user_readable;  // A bit for each group whose counters may be read directly.
  uint8_t group_sizes[kProbeMaxGroups];  // Zero after the last.
  union {
    char name[kProbeNameSize];
    struct ProbeOptions options;
  };
};

// The memory is 64-bit words: a header, then a record for each region in the order of first use.
enum {
  kProbeHeaderVersion,
  kProbeHeaderRecords,
  kProbeHeaderState,        // A ProbePlanState.
  kProbeHeaderMissedCalls,  // Calls that the thread began while it had no groups.
  kProbeHeaderTooDeep,      // How often a begin has passed kProbeMaxDepth.
  kProbeHeaderHasOptions,   // 1 if the probe follows the ProbeOptions.
  kProbeHeaderWords = 8
};

enum ProbePlanState {
  kProbePlanUntold,  // The probe of the first release writes no header word after the records'.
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
  // The others are the probe's own.
  kProbeExtraCountdown,
  kProbeExtraGap,
  kProbeExtraSampledAt,
  kProbeExtraRecentStretches,
  kProbeExtraRecentTime,
  kProbeExtraSamplesSeen,
  kProbeExtrasSampled,
};

static inline uint64_t probe_record_words(uint64_t sample_words, struct ProbeOptions options) {
  const uint64_t extras =
      options.max_overhead_ppm != 0 ? kProbeExtrasSampled : kProbeExtrasAtEachCall;
  return kProbeRecordGroups + sample_words + (options.wants_own_cost != 0 ? extras : 0);
}

static inline uint64_t probe_memory_bytes(uint64_t sample_words, struct ProbeOptions options) {
  const uint64_t records =
      (uint64_t)kProbeMaxRegions + (options.wants_own_cost != 0 ? kProbeStretchKinds : 0);
  return (kProbeHeaderWords + records * probe_record_words(sample_words, options)) *
         sizeof(uint64_t);
}
