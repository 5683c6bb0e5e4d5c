#pragma once

#include <stdbool.h>

// What the program has done to the process that the link thread lives in.

enum ProbeHostState {
  kHostUnchanged,
  kHostHasFilter,  // A seccomp filter that came after the probe was loaded is on the caller.
  kHostClosedFiles,
};

#pragma GCC visibility push(hidden)

// Notes the seccomp filters that the process started with, such as a container's. A filter that the
// program adds may kill for any system call, and there is no way to ask it beforehand.
void probe_host_note_load(void);

// Whether the caller has no further filter, so that it may start the link thread.
bool probe_host_allows_start(void);

// These are for the link thread. It keeps two files of /proc open, which outlast a chroot. Its
// checks then make no system call but pread64.
void probe_host_open(void);
void probe_host_close(void);
enum ProbeHostState probe_host_check(void);
void probe_host_name(char name[16]);

// As of the last check: whether the main thread has ended, and whether all others have too.
bool probe_main_has_ended(void);
bool probe_is_last_thread(void);

// For the last thread. If the main thread was killed, or ended by the bare system call with a
// status, this ends the process in the same way.
void probe_end_as_main_did(void);

void probe_host_adopt_main(void);  // In the child of a fork, whose only thread is its main one.
void probe_host_unload(void);

#pragma GCC visibility pop
