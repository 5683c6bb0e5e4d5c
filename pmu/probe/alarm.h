#pragma once

#include <stdbool.h>

// Wakes the link thread.

#pragma GCC visibility push(hidden)

bool probe_alarm_open(void);
void probe_alarm_close(void);

// Names another file of the probe's, which a ring looks at too. It is a plain file.
void probe_alarm_set_witness(int descriptor);

// For the program's threads. It never blocks, keeps errno, and calls only read and write.
void probe_alarm_ring(void);

// False if the program has closed the alarm, or forbids its use.
bool probe_alarm_clear(void);
int probe_alarm_descriptor(void);

// Stops the rings without a system call.
void probe_alarm_mute(void);

#pragma GCC visibility pop
