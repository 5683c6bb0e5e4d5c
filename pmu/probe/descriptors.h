#pragma once

#include <stdbool.h>

// The probe's descriptors, which share a table with the program's. The program may close any of
// them, and then get the same number for a file of its own.

#pragma GCC visibility push(hidden)

// Copies a descriptor to the upper half of the limit, so that the program gets the numbers that it
// would get without the probe. Negative if there is no room.
int probe_copy_aside(int descriptor);

// As probe_copy_aside, and closes the original. That may be negative.
int probe_move_aside(int descriptor);

// Whether the number still refers to a file that went through probe_copy_aside.
bool probe_owns_descriptor(int descriptor);

// Leaves a file of the program's alone.
void probe_close_if_owned(int descriptor);

#pragma GCC visibility pop
