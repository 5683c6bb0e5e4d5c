#pragma once

#include "pmu/probe/program_threads.h"

// A stretch is charged with the end of the read that starts it, and the start of the read that ends
// it. The probe measures that on empty regions, and the exporter takes it off.

#pragma GCC visibility push(hidden)

// Measures one stretch of this kind, and reports it. It spoils plan->last. Returns false if the
// thread has lost its plan.
bool probe_measure_own_cost(struct ProbeThread* thread, enum ProbeStretchKind kind);

// The same for a new plan, several times over and for each kind that it will have.
bool probe_measure_first_costs(struct ProbeThread* thread);

#pragma GCC visibility pop
