#pragma once

#include "pmu/probe/program_threads.h"

#pragma GCC visibility push(hidden)

// Set while threads should join: there is an exporter, or the link has yet to start and find out.
extern atomic_bool probe_is_wanted;

// Gives the caller a place among the threads, and has the link announce it. Null if there is none,
// in which case a call that `is_call` stands for is reported as left out.
struct ProbeThread* probe_link_join(bool is_call);

#pragma GCC visibility pop
