#pragma once

// The things that a program may do to itself, for sandboxed.c.
struct Sandbox {
  const char* name;
  void (*enter)(void);
  void (*finish)(void);  // It may be null, and it may end the process.
};

extern const struct Sandbox kSandboxes[];  // The last has no name.

// Prints without stdio, whose system calls a filter might not allow.
void say(const char* what, long number);

// Goes through a region a few times.
void work(void);

// The same, in early.c.
void early_work(void);
