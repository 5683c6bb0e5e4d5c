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

struct ProbeMessage {
  uint32_t version;
  uint32_t kind;
  uint32_t thread;  // The probe's own token for it.
  uint32_t number;
  uint32_t user_readable;  // A bit for each group whose counters may be read directly.
  uint8_t group_sizes[kProbeMaxGroups];  // Zero after the last.
  char name[kProbeNameSize];
};

// The memory is 64-bit words: a header, then a record for each region in the order of first use.
enum {
  kProbeHeaderVersion,
  kProbeHeaderRecords,
  kProbeHeaderState,        // A ProbePlanState.
  kProbeHeaderMissedCalls,  // Calls that the thread began while it had no groups.
  kProbeHeaderTooDeep,      // How often a begin has passed kProbeMaxDepth.
  kProbeHeaderWords = 8
};

enum ProbePlanState {
  kProbePlanUntold,  // The probe of the first release writes no header word after the records'.
  kProbePlanActive,
  kProbePlanReleased,    // The thread will write no more.
  kProbePlanUnreadable,  // The program has closed the probe's descriptors, or forbids reading them.
  kProbePlanFiltered,    // The program has put a seccomp filter on the probe's thread.
};

// A record's counts are totals. After these words come each group's two times and its counts.
enum {
  kProbeRecordSequence,  // Odd while the record is being written.
  kProbeRecordRegion,
  kProbeRecordCalls,
  kProbeRecordPackets,
  kProbeRecordGroups,
};
enum {
  kProbeGroupTimes = 2,
  kProbeMaxSampleWords = kProbeMaxGroups * kProbeGroupTimes + kProbeMaxEvents
};
