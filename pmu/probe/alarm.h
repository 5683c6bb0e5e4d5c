#pragma once

#include <stdbool.h>

// What wakes the link, and what tells it that it must end.

#pragma GCC visibility push(hidden)

void probe_alarm_open(void);
void probe_alarm_ring(void);  // Never blocks.
void probe_alarm_clear(void);
int probe_alarm_descriptor(void);
void probe_alarm_forget(void);  // In the child of a fork.

// False once the application has closed descriptors that are not its own. Then the numbers of all
// of ours may mean something else.
bool probe_alarm_is_intact(void);

// A process whose main thread calls pthread_exit lasts as long as any thread, and so the link too.
bool probe_main_has_ended(void);
bool probe_is_last_thread(void);

#pragma GCC visibility pop
