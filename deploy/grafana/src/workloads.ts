import { board, bundlesDown, lines, needs, variable } from "./panels.js";
import { ONE_HOST, ratio, sum, top } from "./queries.js";

export const workloads = board("Workloads", "Threads and cgroups of one host.").withVariable(
  variable("instance", '{__name__=~"pmu_(thread|cgroup)_enabled_seconds_total"}'),
);

for (const [scope, by, legend] of [
  ["thread", "target, process, thread", "{{process}}/{{thread}}"],
  ["cgroup", "target, cgroup", "{{cgroup}}"],
]) {
  const total = (counter: string): string => `pmu_${scope}_${counter}_total`;
  const busiest = top(sum(by, total("cycles"), ONE_HOST));
  workloads
    .withPanel(
      lines({
        title: `Cycles, by ${scope}`,
        help: "The fifteen busiest. One that keeps a CPU to itself shows that CPU's frequency.",
        unit: "hertz",
        empty: needs("inst-and-clock", `${scope}s`),
        queries: { [legend]: busiest },
      }),
    )
    .withPanel(
      lines({
        title: `IPC, by ${scope}`,
        help: "Instructions for each cycle, of the fifteen busiest. A fall with no change of code points to a neighbour that takes the cache.",
        unit: "none",
        empty: needs("inst-and-clock", `${scope}s`),
        queries: {
          [legend]: `${ratio(by, total("instructions"), total("cycles"), ONE_HOST)} and ${busiest}`,
        },
      }),
    )
    .withPanel(
      lines({
        title: `Context switches, by ${scope}`,
        help: "The fifteen that switch most. Tens of thousands in a second point to locks or tiny units of work.",
        unit: "ops",
        empty: needs("scheduler", `${scope}s`),
        queries: { [legend]: top(sum(by, total("context_switches"), ONE_HOST)) },
      }),
    )
    .withPanel(
      lines({
        title: `Page faults, by ${scope}`,
        help: "The fifteen with most. Major faults wait for storage, and steady ones mean that memory is short.",
        unit: "ops",
        empty: needs("page-faults", `${scope}s`),
        queries: {
          [`${legend} minor`]: top(sum(by, total("minor_faults"), ONE_HOST)),
          [`${legend} major`]: top(sum(by, total("major_faults"), ONE_HOST), 5),
        },
      }),
    );
}
workloads.withPanel(bundlesDown(ONE_HOST));
