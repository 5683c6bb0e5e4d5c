import {
  board,
  bundlesDown,
  earlierChoice,
  lines,
  needs,
  variable,
  withEarlier,
} from "./panels.js";
import { ONE_HOST, rate, ratio, sum, top } from "./queries.js";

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

// The earlier lines are those of the nodes that are dearest now.
function nodeWorkPerPacket(offset: string): string {
  const dearest = top(nodeCost("work_ticks", LOAD), 8);
  return offset ? `${nodeCost("work_ticks", LOAD, offset)} and ${dearest}` : dearest;
}

function perNodePacket(counter: string): Record<string, string> {
  return { [NODE_LEGEND]: top(nodeCost(counter, ONE_HOST)) };
}

export const dataplane = board(
  "Dataplane",
  "Load, drops and cost per packet, by worker and by graph node.",
)
  .withVariable(variable("instance", '{__name__=~"pmu_packet_source_up|pmu_region_calls_total"}'))
  .withVariable(earlierChoice())
  .withPanel(
    withEarlier(
      {
        title: "Load, by worker",
        help: "The share of its loop that a worker spends on packets. It is not linear headroom: frames grow with the load, and each packet then costs less. Above 90%, look at the drops.",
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
        title: "Drops",
        help: "The share of arriving packets that were lost before a worker took them. A line without a worker is the whole target. Drops at a low load point to bursts or to a disturbed core.",
        unit: "percentunit",
        empty: needs("worker-load", "packets from VPP or DPDK"),
      },
      WORKER_LEGEND,
      dropShare,
    ),
  )
  .withPanel(
    withEarlier(
      {
        title: "Work ticks per packet, by worker",
        help: "The cost of a packet without idle polling. A rise at the same packet rate means more work for each. It also rises somewhat as the load falls.",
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
        help: "The eight dearest of VPP's nodes, over all threads. One without a dashed line is new in the graph.",
        unit: "short",
        empty: needs("worker-load", "nodes"),
      },
      NODE_LEGEND,
      nodeWorkPerPacket,
    ),
  )
  .withPanel(
    withEarlier(
      {
        title: "Packets, by worker",
        help: "Packets received in a second. Unequal workers point to a skewed hash or a few heavy flows.",
        unit: "pps",
        empty: "Needs a target with packets, whose source is up.",
      },
      WORKER_LEGEND,
      (offset) =>
        `${sum(WORKER, workers("packets"), ONE_HOST, offset)} or on (target) ${sum("target", "pmu_target_packets_total", ONE_HOST, offset)}`,
    ),
  )
  .withPanel(
    lines({
      title: "Interrupts, by worker",
      help: "What takes a core from its worker. A well isolated one has about one timer interrupt a second, and one function call for each scrape.",
      unit: "ops",
      empty: needs("core-noise", "cpus or threads"),
      queries: {
        [`${WORKER_LEGEND} {{kind}}`]: top(
          `sum by (${WORKER}, kind) ({__name__=~"pmu_(cpu|thread)_interrupts_per_second", ${ONE_HOST}}) > 0`,
        ),
      },
    }),
  )
  .withPanel(
    withEarlier(
      {
        title: "Cycles per packet, by worker",
        help: "For a worker that sleeps, this is its cost. A polling worker's includes its idle polling, and so shows only its packet rate.",
        unit: "short",
        empty: needs("inst-and-clock", "packets"),
      },
      WORKER_LEGEND,
      (offset) => perPacket("cycles", offset),
    ),
  )
  .withPanel(
    lines({
      title: "CPU time per packet, by worker",
      help: "The same cost in seconds, which a virtual machine without a PMU can still give.",
      unit: "s",
      empty: needs("packet-cost", "packets"),
      queries: { [WORKER_LEGEND]: perPacket("cpu_seconds") },
    }),
  )
  .withPanel(
    lines({
      title: "Last-level cache misses per packet, by worker",
      help: "Each costs some hundred cycles. More than one means that tables or buffers outgrow the cache.",
      unit: "none",
      empty: needs("cache-hierarchy", "packets"),
      queries: { [WORKER_LEGEND]: perPacket("l3_misses") },
    }),
  )
  .withPanel(
    lines({
      title: "Cycles per packet, by graph node",
      help: "The fifteen dearest regions, over all threads. An input node's cost includes its idle polling.",
      unit: "short",
      empty: needs("inst-and-clock", "regions"),
      queries: perNodePacket("cycles"),
    }),
  )
  .withPanel(
    lines({
      title: "Instructions per packet, by graph node",
      help: "If cycles rise and this does not, the node waits for memory. If both rise, it does more work.",
      unit: "short",
      empty: needs("inst-and-clock", "regions"),
      queries: perNodePacket("instructions"),
    }),
  )
  .withPanel(
    lines({
      title: "CPU time per packet, by graph node",
      help: "The fifteen dearest regions in seconds. A region that is too short to tell from the probe's own cost is left out.",
      unit: "s",
      empty: needs("packet-cost", "regions"),
      queries: perNodePacket("cpu_seconds"),
    }),
  )
  .withPanel(
    lines({
      title: "Packets per call",
      help: "The size of a batch. VPP's grows with load, and near 256 the worker is about to drop packets.",
      unit: "none",
      empty:
        "Needs a target with nodes, or one with regions and a program that uses the probe or VPP's plugin.",
      queries: {
        [NODE_LEGEND]: top(
          ratio(NODE, "pmu_region_packets_total", "pmu_region_calls_total", ONE_HOST),
        ),
      },
    }),
  )
  .withPanel(bundlesDown(ONE_HOST));
