#pragma once

#include <stdbool.h>
#include <stddef.h>

// What the dynamic loader has mapped. These make no system call, but they take a lock of the
// loader's that the child of a fork may find held.

#pragma GCC visibility push(hidden)

// Whether no dlclose can unmap the probe: it is in the executable, in a library that was loaded for
// the executable, or in one that is marked to stay.
bool probe_image_is_permanent(void);

// The C library takes a thread's variables out of its stack, and this is enough for them.
size_t probe_image_thread_local_bytes(void);

#pragma GCC visibility pop
