#pragma once

#include <stdbool.h>

// Wakes the link thread, and tells it when it must end.

#pragma GCC visibility push(hidden)

void probe_alarm_open(void);
void probe_alarm_ring(void);  // Never blocks.
void probe_alarm_clear(void);
int probe_alarm_descriptor(void);
void probe_alarm_forget(void);  // In the child of a fork.

// False once the application has closed descriptors that are not its own. The numbers of all of the
// probe's descriptors may then refer to the application's files.
bool probe_alarm_is_intact(void);

// After the main thread's pthread_exit, the link thread must not keep the process alive.
bool probe_main_has_ended(void);
bool probe_is_last_thread(void);

#pragma GCC visibility pop
