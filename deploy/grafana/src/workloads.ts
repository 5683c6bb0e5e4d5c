import { boardOfSeveralHosts, row } from "./board.js";
import { type Graph, lines, needs } from "./panels.js";
import { HOST, HOSTS, bottom, busiest, most, rate } from "./queries.js";
import { type Column, bundlesDown, figures } from "./tables.js";

/** One way to group the counts. */
interface Grouping {
  name: string;
  /** The selector of the targets that have such counts. */
  selector: string;
  legend: string;
  opens?: Graph["opens"];
  sumOf: (counter: string) => string;
}

/** Gives each cgroup the label `workload`. Each step that matches replaces the name so far. */
function withShortName(info: string): string {
  const steps: [label: string, pattern: string][] = [
    ["cgroup", "(?:.*/)?(.+)"],
    ["unit", "(.+)"],
    // Where no name is known, the start of a container's or a pod's id is enough to find it.
    ["workload", "(.*[0-9a-f]{12})[0-9a-f]{52}.*"],
    ["workload", ".*(pod[0-9a-f]{8})[-_0-9a-f]{24}.*"],
    ["pod_path", "(.+/.+)"],
    ["vm", "(.+)"],
  ];
  return steps.reduce(
    (named, [label, pattern]) =>
      `label_replace(${named}, "workload", "$1", "${label}", "${pattern}")`,
    `label_join(${info}, "pod_path", "/", "namespace", "pod")`,
  );
}

// Without the bundle cpu-time, any other gives the time used: it is enabled for a workload only while
// that runs, divided among the kinds of core.
function rateOf(scope: string, counter: string): string {
  const rates = rate(`pmu_${scope}_${counter}_total`, HOSTS);
  if (counter !== "used_seconds") return rates;
  const enabled = rate(`pmu_${scope}_enabled_seconds_total`, HOSTS);
  return `(max without (bundle) (${rates}) or max without (bundle, mode) (sum without (core_type) (${enabled})))`;
}

function ofCgroups(counter: string, label: string, info: string): string {
  return `${rateOf("cgroup", counter)} * on (job, ${HOST}, target, cgroup) group_left (${label}) ${info}`;
}

const NAMED = withShortName(`pmu_cgroup_info{${HOSTS}}`);

/** A culprit that is a cgroup gets its workload's name, as the label `holder`. */
function waitsByHolder(): string {
  const copy = (series: string, to: string, from: string): string =>
    `label_replace(${series}, "${to}", "$1", "${from}", "(.+)")`;
  const waits = `(${ofCgroups("wait_by_culprit_seconds", "workload", NAMED)})`;
  const names = copy(copy(NAMED, "culprit", "cgroup"), "holder", "workload");
  const named = `${waits} * on (job, ${HOST}, target, culprit) group_left (holder) ${names}`;
  return `sum by (${HOST}, target, workload, holder) (${named} or ignoring (holder) ${copy(waits, "holder", "culprit")})`;
}

const workload: Grouping = {
  name: "workload",
  selector: "cgroups or processes",
  legend: "{{workload}} ({{target}}) on {{instance}} {{cluster}}",
  opens: ["Workloads", "Host"],
  sumOf: (counter) => {
    const cgroups = ofCgroups(counter, "workload", NAMED);
    const processes = `label_join(${rateOf("process", counter)}, "workload", " ", "vm", "process")`;
    const trimmed = `label_replace(${processes}, "workload", "$1", "workload", " (.*)")`;
    return `sum by (${HOST}, target, workload) (${cgroups} or ${trimmed})`;
  },
};
const namespace: Grouping = {
  name: "namespace",
  selector: "cgroups that are pods",
  legend: "{{namespace}} ({{target}}) {{cluster}}",
  sumOf: (counter) =>
    `sum by (cluster, target, namespace) (${ofCgroups(counter, "namespace", `pmu_cgroup_info{${HOSTS}, pod!=""}`)})`,
};
const thread: Grouping = {
  name: "thread",
  selector: "threads",
  legend: "{{vm}} {{process}}/{{thread}} on {{instance}} {{cluster}}",
  opens: ["Workloads", "Host"],
  sumOf: (counter) =>
    `sum by (${HOST}, target, process, thread, vm) (${rateOf("thread", counter)})`,
};

interface Figure extends Pick<Graph, "title" | "help" | "bad" | "unit"> {
  bundle?: string;
  query: (sumOf: Grouping["sumOf"]) => string;
}

const SHOWN = 15;
const mostOf =
  (counter: string): Figure["query"] =>
  (sumOf) =>
    most(sumOf(counter), SHOWN);
const ipcOf: Figure["query"] = (sumOf) => `${sumOf("instructions")} / (${sumOf("cycles")} > 0)`;

const lostShare =
  (counter: string): Figure["query"] =>
  (sumOf) =>
    `${sumOf(counter)} / (${sumOf("used_seconds")} + ${sumOf(counter)} > 0)`;
// The ranking goes by the time lost, since the share of a nearly idle workload says little.
const mostLost =
  (counter: string): Figure["query"] =>
  (sumOf) =>
    `${lostShare(counter)(sumOf)} and ${busiest(sumOf(counter), SHOWN)}`;

const CPU_TIME: Figure = {
  title: "CPU time",
  help: "How many CPUs' worth of time each used, for the fifteen busiest.",
  bad: "One that falls with no change of load. Look for it among the throttled and the waiting.",
  unit: "none",
  query: mostOf("used_seconds"),
};
const THROTTLED: Figure = {
  title: "Throttled",
  help: "The share of the CPU time that each wanted, and that a CPU limit withheld. These are the fifteen that lost most.",
  bad: "Over 25%. It is at its own limit, and no neighbour is to blame. Raise the limit, or run fewer threads.",
  unit: "percentunit",
  bundle: "cpu-time",
  query: mostLost("throttled_seconds"),
};
const WAITED: Figure = {
  title: "Waited for a CPU",
  help: "The share of its runnable time in which each had no CPU, without the time for which it was throttled. These are the fifteen that waited longest.",
  bad: "Over 25%. Its CPUs are taken, by a neighbour or by its own threads.",
  unit: "percentunit",
  bundle: "cpu-time",
  query: mostLost("wait_seconds"),
};
const SYSCALLS: Figure = {
  title: "System calls",
  help: "The fifteen that make most system calls.",
  bad: "A step up at a new release, with the same load. It reads or writes in smaller pieces, or polls.",
  unit: "ops",
  bundle: "syscalls",
  query: mostOf("syscalls"),
};
const SWITCHES: Figure = {
  title: "Context switches",
  help: "The fifteen that switch tasks most often.",
  bad: "Tens of thousands in a second. That points to a contended lock, or to tiny units of work.",
  unit: "ops",
  bundle: "scheduler",
  query: mostOf("context_switches"),
};
const MINOR_FAULTS: Figure = {
  title: "Minor faults",
  help: "The fifteen with the most page faults that are served from memory.",
  bad: "Many thousands in a second, long after the start. The program maps and frees memory again and again.",
  unit: "ops",
  bundle: "page-faults",
  query: mostOf("minor_faults"),
};
const MAJOR_FAULTS: Figure = {
  title: "Major faults",
  help: "The fifteen with the most page faults that wait for storage.",
  bad: "A line that stays above zero. Memory is short, on the host or under the cgroup's limit.",
  unit: "ops",
  bundle: "page-faults",
  query: mostOf("major_faults"),
};
const IPC: Figure = {
  title: "Lowest IPC",
  help: "Instructions for each cycle: the fifteen lowest among the fifty busiest.",
  bad: "A fall with no change of code or load. A neighbour may be taking the cache, so choose that host and look at the last-level misses.",
  unit: "none",
  bundle: "inst-and-clock",
  query: (sumOf) => bottom(ipcOf(sumOf), SHOWN, busiest(sumOf("cycles"), 50)),
};
const MISSES: Figure = {
  title: "Last-level misses",
  help: "The fifteen whose accesses most often go past the last-level cache, to memory.",
  bad: "Misses that rise just as the IPC of others on the same host falls. This one is a suspect, but misses alone prove nothing.",
  unit: "ops",
  bundle: "last-level-cache",
  query: mostOf("l3_misses"),
};
const MISS_RATE: Figure = {
  title: "Last-level misses in 1,000 instructions",
  help: "How badly the cache serves each, however busy it is. These are the fifteen with the most misses.",
  bad: "Over 5. The data does not fit in the cache. If the figure rose with no change of code, a neighbour is pushing the data out.",
  unit: "none",
  bundle: "last-level-cache",
  query: (sumOf) =>
    `1000 * ${sumOf("l3_misses")} / (${sumOf("cache_base_instructions")} > 0) and ${busiest(sumOf("l3_misses"), SHOWN)}`,
};
const CYCLES: Figure = {
  title: "Cycles",
  help: "Core cycles in a second, for the fifteen busiest. One that keeps a CPU to itself shows that CPU's frequency.",
  bad: "A rise with no more work done. The same instructions now wait longer, which the IPC shows too.",
  unit: "hertz",
  bundle: "inst-and-clock",
  query: mostOf("cycles"),
};

export const workloads = boardOfSeveralHosts(
  "Workloads",
  "Which pod, service, virtual machine or process is short of CPU time, and who has it?",
);

function needsAnyBundle({ selector }: Grouping): string {
  return `Needs a target with ${selector}, and a bundle that counts on it.`;
}

function addGraphs(grouping: Grouping, shown: Figure[]): void {
  for (const figure of shown) {
    workloads.withPanel(
      lines({
        ...figure,
        title: `${figure.title}, by ${grouping.name}`,
        empty: figure.bundle ? needs(figure.bundle, grouping.selector) : needsAnyBundle(grouping),
        queries: { [grouping.legend]: figure.query(grouping.sumOf) },
        opens: grouping.opens,
      }),
    );
  }
}

function column(title: string, unit: string, expression: string): Column {
  const listed = busiest(workload.sumOf("used_seconds"), 50);
  return { title, unit, query: `${expression} and ${listed}` };
}

workloads.withPanel(
  figures(
    {
      title: "Busiest workloads",
      help: "The fifty pods, services, virtual machines and processes that used most CPU time in the time range, as they are at its end. Click a host to see only its workloads. A dash means that the target does not count the figure.",
      bad: "Throttled over 25%: it is at its own CPU limit. Waited over 25%: others have its CPUs, and the panel 'Who held the CPU' names them.",
      empty: needsAnyBundle(workload),
      labels: { workload: "Workload", target: "Target", instance: "Host", cluster: "Cluster" },
      opens: workload.opens,
      span: 24,
    },
    [
      column("CPUs used", "none", workload.sumOf("used_seconds")),
      column("Throttled", "percentunit", lostShare("throttled_seconds")(workload.sumOf)),
      column("Waited", "percentunit", lostShare("wait_seconds")(workload.sumOf)),
      column("Switches", "ops", workload.sumOf("context_switches")),
      column("Minor faults", "ops", workload.sumOf("minor_faults")),
      column("Major faults", "ops", workload.sumOf("major_faults")),
      column("IPC", "none", ipcOf(workload.sumOf)),
      column("Last-level misses", "ops", workload.sumOf("l3_misses")),
    ],
  ),
);
addGraphs(workload, [CPU_TIME, THROTTLED]);
workloads.withRow(row("Waiting for a CPU: needs BPF"));
addGraphs(workload, [WAITED]);
workloads.withPanel(
  lines({
    title: "Who held the CPU",
    help: "Each wait, in CPUs' worth of time, shared out among those who had the CPU meanwhile. These are the fifteen longest. The holder 'other' is work that the target does not select, and 'unknown' is mostly the wait before a move to another CPU.",
    bad: "One holder with most of a workload's wait. That is its noisy neighbour. If it is 'self', the workload has more busy threads than CPUs.",
    unit: "none",
    empty: needs("cpu-neighbours", "cgroups"),
    queries: {
      "{{workload}} for {{holder}} ({{target}}) on {{instance}} {{cluster}}": most(
        waitsByHolder(),
        SHOWN,
      ),
    },
    opens: workload.opens,
  }),
);
workloads.withRow(row("Work in the kernel"));
addGraphs(workload, [MINOR_FAULTS, MAJOR_FAULTS, SYSCALLS, SWITCHES]);
workloads.withRow(row("Neighbours in the cache: needs a hardware PMU"));
addGraphs(workload, [IPC, MISSES, MISS_RATE, CYCLES]);
workloads.withRow(row("Namespaces"));
addGraphs(namespace, [CPU_TIME, THROTTLED, WAITED, SWITCHES]);
workloads.withRow(row("Namespaces: needs a hardware PMU"));
addGraphs(namespace, [IPC, MISSES, MISS_RATE, CYCLES]);
workloads.withRow(row("Threads"));
addGraphs(thread, [CPU_TIME, WAITED, THROTTLED, SWITCHES, MINOR_FAULTS, MAJOR_FAULTS]);
workloads.withRow(row("Threads: needs a hardware PMU"));
addGraphs(thread, [IPC, MISSES, MISS_RATE, CYCLES]);
workloads.withRow(row("Status")).withPanel(bundlesDown(HOSTS, ["Host"]));
