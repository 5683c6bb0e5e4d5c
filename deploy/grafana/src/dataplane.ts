import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import { board, row, variable } from "./board.js";
import { lines, needs, withEarlier } from "./panels.js";
import { FLEET, ONE_HOST, highest, most, rate, ratio, sum, top } from "./queries.js";
import { bundlesDown } from "./tables.js";

const WORKER = "target, thread, cpu, cgroup";
const WORKER_LEGEND = "{{target}} {{thread}}{{cpu}}{{cgroup}}";
const NODE = "process, code_region";
const NODE_LEGEND = "{{code_region}} ({{process}})";
const workers = (counter: string): string => `pmu_(cpu|thread|cgroup)_${counter}_total`;

const LOAD = `${ONE_HOST}, bundle="worker-load"`;
const NEEDS_LOAD = needs("worker-load", "packets from VPP, DPDK or Open vSwitch");

// Where packets are known only in total, the target stands in for its workers.
function perPacket(counter: string, offset: string = ""): string {
  const byWorker = ratio(WORKER, workers(counter), workers("packets"), ONE_HOST, offset);
  return `${byWorker} or on (target) ${ratio("target", workers(counter), "pmu_target_packets_total", ONE_HOST, offset)}`;
}

// A CPU's cpu_seconds include its idle time.
const cpuTimePerPacket = `${perPacket("non_idle_seconds")} or on (target) (${perPacket("cpu_seconds")})`;

// VPP's ticks come in steps of 10 s, which a short range would show as a sawtooth. The bundle's
// enabled time takes the same steps, so dividing by it gives an even rate.
function evenRate(by: string, counter: string, offset: string): string {
  const enabled = rate(workers("enabled_seconds"), LOAD, offset);
  return `sum by (${by}) (${rate(workers(counter), LOAD, offset)} / (${enabled} > 0))`;
}

function workPerPacket(offset: string): string {
  const over = (by: string, packets: string): string =>
    `${evenRate(by, "work_ticks", offset)} / (${sum(by, packets, ONE_HOST, offset)} > 0)`;
  return `${over(WORKER, workers("packets"))} or on (target) ${over("target", "pmu_target_packets_total")}`;
}

// From the gauge, since VPP counts its packets at once and its polls only at each refresh.
function batch(offset: string): string {
  const gauges = `{__name__=~"pmu_(cpu|thread)_packets_per_poll", ${LOAD}}`;
  return `avg by (${WORKER}) (avg_over_time(${gauges}[$__rate_interval]${offset && ` offset ${offset}`}))`;
}

// Workers that share their ports have drops only as a whole target.
function dropShare(offset: string): string {
  const share = (by: string, drops: string, packets: string): string => {
    const dropped = sum(by, drops, LOAD, offset);
    return `${dropped} / (${dropped} + ${packets} > 0)`;
  };
  const ofTarget = `(${sum("target", "pmu_target_packets_total", ONE_HOST, offset)} or ${sum("target", workers("packets"), ONE_HOST, offset)})`;
  const byWorker = share(
    WORKER,
    workers("dropped_packets"),
    sum(WORKER, workers("packets"), ONE_HOST, offset),
  );
  return `${byWorker} or ${share("target", "pmu_target_dropped_packets_total", ofTarget)}`;
}

// Only the packets of series that have the counter are taken. Another target may have the same
// nodes, and an input node or a short region has no counts on some threads.
function nodeCost(counter: string, filter: string, offset: string = ""): string {
  const counts = rate(`pmu_region_${counter}_total`, filter, offset);
  const packets = `${rate("pmu_region_packets_total", ONE_HOST, offset)} and ignoring (bundle, mode, core_type) ${counts}`;
  return `sum by (${NODE}) (${counts}) / (sum by (${NODE}) (${packets}) > 0)`;
}

// The earlier lines are those of the nodes that are most costly now.
function nodeWorkPerPacket(offset: string): string {
  return `${nodeCost("work_ticks", LOAD, offset)} and ${highest(nodeCost("work_ticks", LOAD), 8)}`;
}

// Prometheus 3 rewrites the text of a bucket's bound, so `bound` is a pattern.
function gapsOver(bound: string): string {
  const gaps = (name: string, filter: string): string =>
    sum("target, thread", `pmu_thread_interruption_seconds_${name}`, filter);
  return `${gaps("count", ONE_HOST)} - ${gaps("bucket", `${ONE_HOST}, le=~"${bound}"`)}`;
}

function perNodePacket(counter: string): Record<string, string> {
  return { [NODE_LEGEND]: top(nodeCost(counter, ONE_HOST), 15) };
}

export const dataplane = board(
  "Dataplane",
  "Is a worker overloaded, and which graph node costs most?",
)
  .withVariable(
    variable("instance", `{__name__=~"pmu_packet_source_up|pmu_region_calls_total", ${FLEET}}`)
      // A link may name a host that has no dataplane. The next refresh of this list would then
      // change to another host without a word.
      .refresh(dashboard.VariableRefresh.OnDashboardLoad),
  )
  .withVariable(
    new dashboard.CustomVariableBuilder("earlier")
      .label("Compare with")
      .description("The dashed lines show the same figure this long ago.")
      .values("1d,1w")
      .current({ text: "1d", value: "1d" }),
  )
  .withPanel(
    withEarlier(
      {
        title: "Load, by worker",
        help: "The share of its time in which a worker handles packets, the receiving of them included. Empty polls and sleep are not load.",
        bad: "Over 85%, if the batches in the next panel are large too. A worker is busy all the time long before it is full.",
        unit: "percentunit",
        empty: NEEDS_LOAD,
      },
      WORKER_LEGEND,
      (offset) => ratio(WORKER, workers("work_ticks"), workers("loop_ticks"), LOAD, offset),
    ),
  )
  .withPanel(
    withEarlier(
      {
        title: "Packets per poll, by worker",
        help: "The mean batch of the polls that found packets. Once a worker is busy all the time, only this grows with the traffic.",
        bad: "16 or more, at a load over 85%. So is a batch that stays at one whole number, since the worker then takes all that a poll allows.",
        unit: "none",
        empty: needs("worker-load", "packets from VPP or Open vSwitch"),
      },
      WORKER_LEGEND,
      batch,
    ),
  )
  .withPanel(
    withEarlier(
      {
        title: "Drops",
        help: "The share of arriving packets that were lost before a worker took them. A line that names no worker is for the whole target.",
        bad: "Over 0.1%. At a high load, the worker cannot keep up. At a low load, look for bursts of traffic, or at its interruptions.",
        unit: "percentunit",
        empty: needs("worker-load", "packets from ports that count their drops"),
        span: 8,
      },
      WORKER_LEGEND,
      dropShare,
    ),
  )
  .withPanel(
    lines({
      title: "Interruptions, by culprit",
      help: "The share of a worker's time for which another task, an interrupt or a softirq held its CPU. These are the fifteen largest.",
      bad: "A culprit that rises with the drops. Move that task or interrupt off the worker's core.",
      unit: "percentunit",
      empty: needs("interruptions", "threads"),
      span: 8,
      queries: {
        "{{target}} {{thread}} {{culprit}}": most(
          sum("target, thread, culprit", "pmu_thread_interrupted_seconds_total", ONE_HOST),
          15,
        ),
      },
    }),
  )
  .withPanel(
    withEarlier(
      {
        title: "Packets, by worker",
        help: "Packets received in a second.",
        bad: "One worker far above the others. The NIC's hash spreads the flows unevenly, or a few flows carry most of the traffic.",
        unit: "pps",
        empty: "Needs a target with packets, whose source is up.",
        span: 8,
      },
      WORKER_LEGEND,
      (offset) =>
        `${sum(WORKER, workers("packets"), ONE_HOST, offset)} or on (target) ${sum("target", "pmu_target_packets_total", ONE_HOST, offset)}`,
    ),
  )
  .withPanel(
    withEarlier(
      {
        title: "Work ticks per packet, by worker",
        help: "What a packet costs, without empty polls, sleep and waiting for the CPU. The cost rises when traffic falls, since batches shrink.",
        bad: "A quarter above the dashed line, at the same packets per poll or more. Each packet takes more work than it did.",
        unit: "short",
        empty: NEEDS_LOAD,
      },
      WORKER_LEGEND,
      workPerPacket,
    ),
  )
  .withPanel(
    withEarlier(
      {
        title: "Work ticks per packet, by graph node",
        help: "The eight nodes of VPP's graph that cost most for each packet, over all threads.",
        bad: "A node well above its dashed line, which has become slower. A node with no dashed line is new in the graph.",
        unit: "short",
        empty: needs("worker-load", "nodes"),
      },
      NODE_LEGEND,
      nodeWorkPerPacket,
    ),
  )
  .withPanel(
    lines({
      title: "Packets per call",
      help: "The size of a batch, for the fifteen nodes or regions with the largest. VPP's batches grow with its load.",
      bad: "In VPP, near 256. That is the largest batch, so the worker is about to drop packets.",
      unit: "none",
      empty:
        "Needs a target with nodes, or one with regions and a program that uses the probe or VPP's plugin.",
      queries: {
        [NODE_LEGEND]: top(
          ratio(NODE, "pmu_region_packets_total", "pmu_region_calls_total", ONE_HOST),
          15,
        ),
      },
    }),
  )
  .withPanel(
    lines({
      title: "Long gaps, by worker",
      help: "How often a worker lost its CPU for longer than this at a time.",
      bad: "Any gap that is longer than its queues last. A ring of 1,024 descriptors fills in 100 µs at 10 million packets a second.",
      unit: "ops",
      empty: needs("interruptions", "threads"),
      queries: {
        "{{target}} {{thread}} over 64 µs": gapsOver("6\\\\.4e-05|0\\\\.000064"),
        "{{target}} {{thread}} over 1 ms": gapsOver("0\\\\.001024"),
      },
    }),
  )
  .withRow(row("Bursts, CPU time and interrupts"))
  .withPanel(
    lines({
      title: "Time at the limit, by worker",
      help: "The share of the samples in which a worker was at its limit. It shows bursts that are too short to raise the load.",
      bad: "Anything above zero, if there are drops too. The worker is too slow for the bursts, or its queues are too short.",
      unit: "percentunit",
      empty: needs("worker-load", "packets and sample_interval"),
      queries: { [WORKER_LEGEND]: evenRate(WORKER, "saturated_seconds", "") },
    }),
  )
  .withPanel(
    lines({
      title: "CPU time per packet, by worker",
      help: "A worker's time on its CPU, for each packet. A CPU's idle time is left out. For a polling worker this includes the idle polling, so it only mirrors the packet rate.",
      bad: "For a worker that sleeps when idle, a rise at the same packet rate.",
      unit: "s",
      empty: needs("packet-cost", "packets"),
      queries: { [WORKER_LEGEND]: cpuTimePerPacket },
    }),
  )
  .withPanel(
    lines({
      title: "CPU time per packet, by graph node",
      help: "The fifteen regions that take most time for each packet. A region is left out if it is too short to tell from the probe's own cost.",
      bad: "A region whose time rises while its packets per call stay the same.",
      unit: "s",
      empty: needs("packet-cost", "regions"),
      queries: perNodePacket("cpu_seconds"),
    }),
  )
  .withPanel(
    lines({
      title: "Interrupts, by worker",
      help: "The fifteen most frequent interrupts, by worker and kind. Each takes the core away from its worker.",
      bad: "On an isolated core, more than one timer interrupt a second and one function call for each scrape.",
      unit: "ops",
      empty: needs("core-noise", "cpus or threads"),
      queries: {
        [`${WORKER_LEGEND} {{kind}}`]: most(
          `sum by (${WORKER}, kind) ({__name__=~"pmu_(cpu|thread)_interrupts_per_second", ${ONE_HOST}})`,
          15,
        ),
      },
    }),
  )
  .withRow(row("Cycles and caches: needs a hardware PMU"))
  .withPanel(
    withEarlier(
      {
        title: "Cycles per packet, by worker",
        help: "A worker's cycles, for each packet. For a polling worker this includes the idle polling, so use its work ticks instead.",
        bad: "For a worker that sleeps when idle, a quarter above the dashed line at the same packet rate.",
        unit: "short",
        empty: needs("inst-and-clock", "packets"),
      },
      WORKER_LEGEND,
      (offset) => perPacket("cycles", offset),
    ),
  )
  .withPanel(
    lines({
      title: "Last-level cache misses per packet, by worker",
      help: "Accesses that go to memory, for each packet. Each costs some hundred cycles.",
      bad: "More than one. Tables or buffers do not fit in the cache.",
      unit: "none",
      empty: needs("last-level-cache", "packets"),
      queries: { [WORKER_LEGEND]: perPacket("l3_misses") },
    }),
  )
  .withPanel(
    lines({
      title: "Cycles per packet, by graph node",
      help: "The fifteen regions that take most cycles for each packet, over all threads. An input node's cost includes its idle polling.",
      bad: "A rise in a node that is not an input node. Its instructions, in the next panel, tell why.",
      unit: "short",
      empty: needs("inst-and-clock", "regions"),
      queries: perNodePacket("cycles"),
    }),
  )
  .withPanel(
    lines({
      title: "Instructions per packet, by graph node",
      help: "The fifteen regions that run most instructions for each packet, over all threads.",
      bad: "A rise, which means that the node does more work. If only its cycles rise, the node is waiting for memory.",
      unit: "short",
      empty: needs("inst-and-clock", "regions"),
      queries: perNodePacket("instructions"),
    }),
  )
  .withRow(row("Status"))
  .withPanel(bundlesDown(ONE_HOST));
