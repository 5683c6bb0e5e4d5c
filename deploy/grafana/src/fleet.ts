import { board, bundlesDown, lines, needs, several, variable } from "./panels.js";
import { coverage, licenseShare, ratio, top } from "./queries.js";

const JOBS = 'job=~"$job"';
const ipc: string = ratio("instance", "pmu_cpu_instructions_total", "pmu_cpu_cycles_total", JOBS);

export const fleet = board("Fleet", "Hosts that stand out, and bundles that are down.")
  .withVariable(several(variable("job", "pmu_host_info")).allValue(".*"))
  .withPanel(
    lines({
      title: "Lowest IPC",
      help: "The ten hosts with the fewest instructions for each cycle. One far below the median of like hosts is waiting for memory, often because of a neighbour.",
      unit: "none",
      empty: needs("inst-and-clock", "cpus"),
      queries: { "{{instance}}": `bottomk(10, ${ipc})`, median: `quantile(0.5, ${ipc})` },
    }),
  )
  .withPanel(
    lines({
      title: "Most time in the AVX-512 license",
      help: "Share of active cycles at license level 2, counting each core once. A few percent lowers the frequency for all code on those cores.",
      unit: "percentunit",
      empty: "Needs the bundle core-power, which only Skylake-SP to Ice Lake can count.",
      queries: { "{{instance}}": top(licenseShare("instance", 2, JOBS), 10) },
    }),
  )
  .withPanel(
    lines({
      title: "Most multiplexed",
      help: "Share of time for which a bundle had the counters. Below 100% its totals are estimates; give that host fewer bundles.",
      unit: "percentunit",
      empty: "No bundle counts on any host.",
      queries: {
        "{{instance}} {{target}} {{bundle}}": `bottomk(10, ${coverage("instance, target, bundle", JOBS)})`,
      },
    }),
  )
  .withPanel(
    lines({
      title: "Bundles by status",
      help: "How many bundles have each status, over all hosts and targets. A step after a rollout shows what it broke.",
      unit: "short",
      empty: "No exporter is scraped.",
      queries: { "{{status}}": `count by (status) (pmu_bundle_status{${JOBS}})` },
    }),
  )
  .withPanel(bundlesDown(JOBS));
