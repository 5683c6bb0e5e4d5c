import { board, bundlesDown, lines, needs, several, variable } from "./panels.js";
import { HOSTS, rate, sum, top } from "./queries.js";

/** What the panels of one kind of workload are ranked by, and how they name it. */
interface Ranking {
  name: string;
  /** The selector of the targets that have it. */
  selector: string;
  legend: string;
  sumOf: (counter: string) => string;
}

/** Gives each cgroup the label `workload`. Each step that matches replaces the name from the one before. */
function withShortName(info: string): string {
  const steps: [string, string][] = [
    ["cgroup", "(?:.*/)?(.+)"],
    ["unit", "(.+)"],
    ["pod_path", "(.+/.+)"],
    ["vm", "(.+)"],
  ];
  return steps.reduce(
    (named, [label, pattern]) =>
      `label_replace(${named}, "workload", "$1", "${label}", "${pattern}")`,
    `label_join(${info}, "pod_path", "/", "namespace", "pod")`,
  );
}

function ofCgroups(by: string, label: string, info: string): Ranking["sumOf"] {
  return (counter) =>
    `sum by (${by}, ${label}) (${rate(`pmu_cgroup_${counter}_total`, HOSTS)} * on (job, instance, target, cgroup) group_left (${label}) ${info})`;
}

function ofTasks(scope: string): Ranking["sumOf"] {
  return (counter) =>
    sum("instance, target, process, thread, vm", `pmu_${scope}_${counter}_total`, HOSTS);
}

const workload: Ranking = {
  name: "workload",
  selector: "cgroups",
  legend: "{{workload}} on {{instance}}",
  sumOf: ofCgroups("instance, target", "workload", withShortName(`pmu_cgroup_info{${HOSTS}}`)),
};
const namespace: Ranking = {
  name: "namespace",
  selector: "cgroups that are pods",
  legend: "{{namespace}}",
  sumOf: ofCgroups("target", "namespace", `pmu_cgroup_info{${HOSTS}, pod!=""}`),
};
const processes: Ranking = {
  name: "process",
  selector: "processes",
  legend: "{{vm}} {{process}} on {{instance}}",
  sumOf: ofTasks("process"),
};
const threads: Ranking = {
  name: "thread",
  selector: "threads",
  legend: "{{vm}} {{process}}/{{thread}} on {{instance}}",
  sumOf: ofTasks("thread"),
};

export const workloads = board(
  "Workloads",
  "Pods, services, virtual machines, processes and threads, ranked across hosts. To find a noisy neighbour, choose the host of the workload that suffers.",
).withVariable(
  several(
    variable("instance", '{__name__=~"pmu_(thread|cgroup|process)_enabled_seconds_total"}'),
  ).allValue(".*"),
);

for (const ranking of [workload, namespace, processes, threads]) {
  const { name, selector, legend, sumOf } = ranking;
  const add = (
    title: string,
    bundle: string,
    unit: string,
    help: string,
    queries: Record<string, string>,
  ): void => {
    workloads.withPanel(
      lines({
        title: `${title}, by ${name}`,
        help,
        unit,
        empty: needs(bundle, selector),
        queries,
        span: 8,
      }),
    );
  };
  add(
    "Cycles",
    "inst-and-clock",
    "hertz",
    "The fifteen busiest. One that keeps a CPU to itself shows that CPU's frequency.",
    {
      [legend]: top(sumOf("cycles")),
    },
  );
  add(
    "Lowest IPC",
    "inst-and-clock",
    "none",
    "Instructions for each cycle: the fifteen lowest among the fifty busiest. A fall with no change of code points to a neighbour that takes the cache.",
    { [legend]: `bottomk(15, ${sumOf("instructions")} / ${top(`${sumOf("cycles")} > 0`, 50)})` },
  );
  add(
    "Last-level misses",
    "cache-hierarchy",
    "ops",
    "The fifteen with most. One whose misses rise as the IPC of others on its host falls is the noisy neighbour.",
    { [legend]: top(sumOf("l3_misses")) },
  );
  if (ranking === namespace) continue;
  add(
    "Context switches",
    "scheduler",
    "ops",
    "The fifteen that switch most. Tens of thousands in a second point to locks or tiny units of work.",
    {
      [legend]: top(sumOf("context_switches")),
    },
  );
  add(
    "Minor faults",
    "page-faults",
    "ops",
    "The fifteen with most. Many point to memory that is mapped and freed again and again.",
    {
      [legend]: top(sumOf("minor_faults")),
    },
  );
  add(
    "Major faults",
    "page-faults",
    "ops",
    "The fifteen with most. These wait for storage, and steady ones mean that memory is short.",
    {
      [legend]: top(sumOf("major_faults")),
    },
  );
}
workloads.withPanel(bundlesDown(HOSTS));
