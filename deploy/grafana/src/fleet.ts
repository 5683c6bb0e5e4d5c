import { board, row } from "./board.js";
import type { Name } from "./links.js";
import { NEEDS_LICENSE, lines, needs } from "./panels.js";
import {
  FLEET,
  HOST,
  bottom,
  coverage,
  ipc,
  licenseShare,
  most,
  rate,
  ratio,
  top,
} from "./queries.js";
import { bundlesDown, figures, redFrom } from "./tables.js";

const NEXT: Name[] = ["Host", "Workloads", "Dataplane"];
const LEGEND = "{{instance}} {{cluster}}";
const NO_EXPORTER = "No exporter is scraped. Check the data source, and Prometheus's targets.";

// Two targets may count the same CPU.
function overCpus(reduce: "avg" | "sum", counter: string): string {
  const byCpu = `max by (${HOST}, cpu) (${rate(`pmu_cpu_${counter}_total`, FLEET)})`;
  return `${reduce} by (${HOST}) (${byCpu})`;
}

const switches = overCpus("avg", "context_switches");
const majorFaults = overCpus("sum", "major_faults");
const load = `max by (${HOST}) (${ratio(
  `${HOST}, target, thread, cpu`,
  "pmu_(cpu|thread)_work_ticks_total",
  "pmu_(cpu|thread)_loop_ticks_total",
  `${FLEET}, bundle="worker-load"`,
)})`;

// A host that has stopped answering has no series of its own left, but Prometheus's `up` stays.
const silent = `1 - min by (${HOST}) (up{${FLEET}} and on (job, ${HOST}) last_over_time(pmu_host_info{${FLEET}}[$__range]))`;
const faulty = `count by (${HOST}) (pmu_bundle_status{${FLEET}, status!~"ok|user_only|no_pmu|wrong_cpu|stopped"})`;
const faults = `${faulty} or 0 * max by (${HOST}) (pmu_host_info{${FLEET}})`;
const failedReloads = `1 - min by (${HOST}) (pmu_exporter_config_last_reload_successful{${FLEET}})`;
const problems = [silent, faults, failedReloads]
  .map((each, index) => `label_replace(${each}, "kind", "${index}", "", "")`)
  .join(" or ");

const hosts = figures(
  {
    title: "Hosts",
    help: "Every host that answered in the time range, as it is at the end of that range. Click a name to go on to that host, its workloads or its dataplane. A dash means that the host does not count the figure.",
    bad: "Problems above 0. That column counts a failed scrape, a refused reload, and each bundle that could count on this machine but does not count in full. For a worker load over 90%, the Dataplane dashboard shows how much room is left. Also look for a figure far from that of hosts with the same job.",
    empty: NO_EXPORTER,
    labels: { instance: "Host", cluster: "Cluster" },
    opens: NEXT,
    span: 24,
  },
  [
    { title: "Problems", unit: "none", query: `sum by (${HOST}) (${problems})`, style: redFrom(1) },
    {
      title: "Scrape",
      unit: "none",
      query: silent,
      style: [
        {
          id: "mappings",
          value: [{ type: "value", options: { 0: { text: "ok" }, 1: { text: "failed" } } }],
        },
        ...redFrom(1),
      ],
    },
    {
      title: "CPUs",
      unit: "none",
      query: `count by (${HOST}) (count by (${HOST}, cpu) (pmu_cpu_info{${FLEET}}))`,
    },
    { title: "Switches per CPU", unit: "ops", query: switches },
    { title: "Major faults", unit: "ops", query: majorFaults },
    { title: "Worker load", unit: "percentunit", query: load, style: redFrom(0.9) },
    { title: "IPC", unit: "none", query: ipc(HOST, FLEET) },
  ],
);

export const fleet = board("Fleet", "Which host needs attention?")
  .withPanel(hosts)
  .withPanel(
    lines({
      title: "Most context switches per CPU",
      help: "The ten hosts whose CPUs switch tasks most often.",
      bad: "Tens of thousands in a second, or a sudden step. Tasks are fighting over locks, or too many are ready to run.",
      unit: "ops",
      empty: needs("scheduler", "cpus"),
      queries: { [LEGEND]: most(switches) },
      opens: NEXT,
      span: 8,
    }),
  )
  .withPanel(
    lines({
      title: "Most major page faults",
      help: "The ten hosts with the most page faults that wait for storage.",
      bad: "A line that stays above zero. That host is short of memory.",
      unit: "ops",
      empty: needs("page-faults", "cpus"),
      queries: { [LEGEND]: most(majorFaults) },
      opens: NEXT,
      span: 8,
    }),
  )
  .withPanel(
    lines({
      title: "Bundles by status",
      help: "How many bundles have each status, over all hosts and targets.",
      bad: "A fall in `ok`, as after a rollout. The table below names the hosts.",
      unit: "short",
      empty: NO_EXPORTER,
      queries: { "{{status}}": `count by (status) (pmu_bundle_status{${FLEET}})` },
      span: 8,
    }),
  )
  .withPanel(bundlesDown(FLEET, NEXT))
  .withRow(row("Needs VPP, DPDK or Open vSwitch"))
  .withPanel(
    lines({
      title: "Highest worker load",
      help: "The share of its time that each host's busiest worker spends on packets, for the ten highest.",
      bad: "Over 90%, though the worker may still have room. Open that host's dataplane, and look at its batches and drops.",
      unit: "percentunit",
      empty: needs("worker-load", "packets"),
      queries: { [LEGEND]: top(load) },
      opens: ["Dataplane", "Host"],
      span: 24,
    }),
  )
  .withRow(row("Needs a hardware PMU"))
  .withPanel(
    lines({
      title: "Lowest IPC",
      help: "The ten hosts with the fewest instructions for each cycle, and the median of all hosts.",
      bad: "A host far below others that do the same work. Its CPUs wait for memory, often because one workload takes the cache.",
      unit: "none",
      empty: needs("inst-and-clock", "cpus"),
      queries: { [LEGEND]: bottom(ipc(HOST, FLEET)), median: `quantile(0.5, ${ipc(HOST, FLEET)})` },
      opens: NEXT,
      span: 8,
    }),
  )
  .withPanel(
    lines({
      title: "Most time in the AVX-512 license",
      help: "The share of active cycles at turbo license level 2, for the ten highest hosts. Each core counts once.",
      bad: "Over 5%. That license lowers the frequency for all code on those cores.",
      unit: "percentunit",
      empty: NEEDS_LICENSE,
      queries: { [LEGEND]: top(licenseShare(HOST, 2, FLEET)) },
      opens: NEXT,
      span: 8,
    }),
  )
  .withPanel(
    lines({
      title: "Most multiplexed",
      help: "The share of time for which a bundle had the PMU's counters, for the ten lowest. Below 100%, its totals are estimates.",
      bad: "Under 40%, unless the target has `max_overhead`. Give that host fewer hardware bundles.",
      unit: "percentunit",
      empty: "No bundle counts on any host.",
      queries: {
        [`${LEGEND} {{target}} {{bundle}}`]: bottom(coverage(`${HOST}, target, bundle`, FLEET)),
      },
      opens: ["Host", "Explorer"],
      span: 8,
    }),
  );
