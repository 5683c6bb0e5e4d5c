#pragma once

#include <poll.h>
#include <stdbool.h>

#include "pmu/probe/pmu_probe.h"
#include "pmu/probe/protocol.h"

// The socket to the exporter, and the regions that it must be told of. Callers hold the link's
// mutex, unless a function says otherwise.

#pragma GCC visibility push(hidden)

// Zero if there are too many. Callers hold the mutex of the names instead.
pmu_region_t probe_name_region(const char* name, bool* is_new);

// Any thread may call these. They make no system call.
void probe_note_omission(enum ProbeOmission omission);
bool probe_has_unsent_news(void);  // Names of regions, or omissions.

// Does not wait. It does nothing while there is a connection.
void probe_exporter_connect(void);
bool probe_exporter_is_connected(void);
void probe_exporter_say_goodbye(void);
void probe_exporter_disconnect(void);

// Closes the socket and leaves the groups alone. In the child of a fork they are the parent's.
void probe_exporter_close(void);

// Takes the exporter's messages, and sends what is new. Returns whether groups were handed over.
bool probe_exchange_messages(void);

// What to wait for before the next exchange.
struct pollfd probe_connection_wait(void);

#pragma GCC visibility pop
