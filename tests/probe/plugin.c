// A plugin with a copy of the probe of its own, for sandboxed.c to load and unload.

#include <pmu_probe.h>
#include <stdio.h>

static int calls;

// Returns how often it has been called since it was loaded.
int plugin_work(void) {
  const pmu_region_t region = pmu_region_register("plugin");
  pmu_region_begin(region);
  pmu_region_end(region, 1);
  return ++calls;
}

__attribute__((destructor)) static void say_goodbye(void) {
  plugin_work();
  puts("the plugin is unloaded");
}
