// sandboxed SANDBOX STAGE: enters a sandbox at one stage of its use of the probe, and works on in
// it. All that it prints, and how it ends, must be the same with the probe compiled out. Without
// arguments it lists the sandboxes. It goes on from each pause when standard input gives a byte.

#include <errno.h>
#include <pmu_probe.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/probe/sandboxes.h"

static pmu_region_t region;
static int is_early;  // Then only the library in early.c uses the probe.

void say(const char* what, long number) {
  char line[128];
  const int size = snprintf(line, sizeof line, "%s: %ld\n", what, number);
  if (write(1, line, size) != size) _exit(99);
}

void work(void) {
  for (int call = 0; call < 5; ++call) {
    errno = EDOM;
    if (is_early) {
      early_work();
    } else {
      pmu_region_begin(region);
      pmu_region_end(region, 1);
    }
    if (errno != EDOM) say("errno has changed to", errno);
  }
}

static void pause_for_the_test(long number) {
  char byte = 0;
  say("pause", number);
  if (read(0, &byte, 1) != 1) _exit(98);
}

int main(int argc, char** argv) {
  const struct Sandbox* sandbox = kSandboxes;
  for (; argc != 3 && sandbox->name != NULL; ++sandbox) puts(sandbox->name);
  while (sandbox->name != NULL && strcmp(sandbox->name, argv[1]) != 0) ++sandbox;
  if (sandbox->name == NULL) return 0;
  prctl(PR_SET_NAME, sandbox->name);
  if (strcmp(argv[2], "unregistered") == 0) sandbox->enter();
  is_early = strcmp(argv[2], "early") == 0;
  if (!is_early) region = pmu_region_register("work");
  if (strcmp(argv[2], "registered") == 0) sandbox->enter();
  work();
  pause_for_the_test(1);
  if (strcmp(argv[2], "counting") == 0 || is_early) sandbox->enter();
  work();
  pause_for_the_test(2);
  if (!is_early) pmu_region_register("late");
  work();
  pause_for_the_test(3);
  work();
  if (sandbox->finish != NULL) sandbox->finish();
  return 3;
}
