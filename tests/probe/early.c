// A library with a copy of the probe of its own, which it starts before main() if EARLY is set.

#include <pmu_probe.h>
#include <stdlib.h>

#include "tests/probe/sandboxes.h"

static pmu_region_t region;

void early_work(void) {
  pmu_region_begin(region);
  pmu_region_end(region, 1);
}

__attribute__((constructor)) static void start(void) {
  if (getenv("EARLY") == NULL) return;
  region = pmu_region_register("early");
  early_work();
}
