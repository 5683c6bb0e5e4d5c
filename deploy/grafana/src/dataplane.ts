import { board, bundlesDown, lines, needs, variable } from "./panels.js";
import { ONE_HOST, ratio, sum, top } from "./queries.js";

const WORKER = "target, thread, cpu, cgroup";
const WORKER_LEGEND = "{{target}} {{thread}}{{cpu}}{{cgroup}}";
const NODE = "process, code_region";
const NODE_LEGEND = "{{code_region}} ({{process}})";
const workers = (counter: string): string => `pmu_(cpu|thread|cgroup)_${counter}_total`;

// Where packets are known only in total, the target stands in for its workers.
function perPacket(counter: string): string {
  const byWorker = ratio(WORKER, workers(counter), workers("packets"), ONE_HOST);
  return `${byWorker} or on (target) ${ratio("target", workers(counter), "pmu_target_packets_total", ONE_HOST)}`;
}

function perNodePacket(counter: string): Record<string, string> {
  return {
    [NODE_LEGEND]: top(
      ratio(NODE, `pmu_region_${counter}_total`, "pmu_region_packets_total", ONE_HOST),
    ),
  };
}

export const dataplane = board("Dataplane", "Cost per packet, by worker and by graph node.")
  .withVariable(variable("instance", '{__name__=~"pmu_packet_source_up|pmu_region_calls_total"}'))
  .withPanel(
    lines({
      title: "Cycles per packet, by worker",
      help: "A polling worker's cost includes its idle polling, so it rises as load falls. Compare workers or days at equal packet rates.",
      unit: "short",
      empty: needs("inst-and-clock", "packets"),
      queries: { [WORKER_LEGEND]: perPacket("cycles") },
    }),
  )
  .withPanel(
    lines({
      title: "Packets, by worker",
      help: "Packets received in a second. Unequal workers point to a skewed hash or a few heavy flows.",
      unit: "pps",
      empty: "Needs a target with packets, whose source is up.",
      queries: {
        [WORKER_LEGEND]: `${sum(WORKER, workers("packets"), ONE_HOST)} or on (target) ${sum("target", "pmu_target_packets_total", ONE_HOST)}`,
      },
    }),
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
      help: "The fifteen dearest regions in seconds. It includes about one system call for each call of the region.",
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
      empty: "Needs a target with regions, and a program that uses the probe or VPP's plugin.",
      queries: {
        [NODE_LEGEND]: top(
          ratio(NODE, "pmu_region_packets_total", "pmu_region_calls_total", ONE_HOST),
        ),
      },
    }),
  )
  .withPanel(bundlesDown(ONE_HOST));
