import { board, bundlesDown, heat, lines, needs, stack, variable } from "./panels.js";
import { ONE_HOST, licenseShare, rate, ratio, sum } from "./queries.js";

const CPUS = `${ONE_HOST}, target="$target"`;

// The counters behind these shares differ from CPU to CPU, so the shares are weighted by their slots.
function topdown(metric: string): string {
  const slots = `pmu_cpu_topdown_slots_per_second{${CPUS}}`;
  const weighted = `${metric}{${CPUS}} * ignoring (category) group_left ${slots}`;
  return `sum by (category) (${weighted}) / ignoring (category) group_left sum(${slots})`;
}

// Xeon 6 counts each sub-channel apart.
function memoryBytes(direction: string): string {
  const [whole, first, second] = ["", "sch0_", "sch1_"].map((part) =>
    rate(`pmu_uncore_memory_${direction}_${part}bytes_total`, ONE_HOST),
  );
  return `sum by (socket) (${whole} or ${first} + ${second})`;
}

const STACK = "socket {{socket}} {{unit}} {{stack}} {{pci_bus}} {{interfaces}}";

// Intel's stacks get the names of their bus and interfaces where the kernel tells them.
function pcieBytes(direction: string): string {
  const bytes = rate(`pmu_uncore_device_${direction}_bytes_total`, ONE_HOST);
  const unit = "on (job, instance, target, unit, cpu)";
  const named = `${bytes} * ${unit} group_left (pci_bus, interfaces) pmu_uncore_info`;
  const amd = `pmu_uncore_pcie_stack_${direction}_bytes_per_second{${ONE_HOST}}`;
  return `${named} or ${unit} ${bytes} or ${amd}`;
}

function missesPerThousand(counter: string): string {
  return `1000 * ${ratio("", `pmu_cpu_${counter}_total`, "pmu_cpu_cache_base_instructions_total", CPUS)}`;
}

export const host = board("Host", "One host, CPU by CPU.")
  .withVariable(variable("instance", "pmu_host_info"))
  .withVariable(variable("target", `pmu_cpu_enabled_seconds_total{${ONE_HOST}}`))
  .withPanel(
    heat({
      title: "IPC",
      help: "Instructions for each cycle, one row for each CPU. A row that stays under 1 is waiting for memory.",
      unit: "none",
      empty: needs("inst-and-clock", "cpus"),
      queries: {
        "{{cpu}}": ratio("cpu", "pmu_cpu_instructions_total", "pmu_cpu_cycles_total", CPUS),
      },
    }),
  )
  .withPanel(
    heat({
      title: "Cycles",
      help: "Unhalted cycles in a second, one row for each CPU. A busy CPU shows its frequency, and an idle one next to nothing.",
      unit: "hertz",
      empty: needs("inst-and-clock", "cpus"),
      queries: { "{{cpu}}": sum("cpu", "pmu_cpu_cycles_total", CPUS) },
    }),
  )
  .withPanel(
    heat({
      title: "Context switches",
      help: "Switches in a second, one row for each CPU. An isolated CPU with a polling worker should show none.",
      unit: "ops",
      empty: needs("scheduler", "cpus"),
      queries: { "{{cpu}}": sum("cpu", "pmu_cpu_context_switches_total", CPUS) },
    }),
  )
  .withPanel(
    heat({
      title: "Minor page faults",
      help: "Faults in a second, one row for each CPU. Steady faults mean that memory is mapped and unmapped all the time.",
      unit: "ops",
      empty: needs("page-faults", "cpus"),
      queries: { "{{cpu}}": sum("cpu", "pmu_cpu_minor_faults_total", CPUS) },
    }),
  )
  .withPanel(
    stack({
      title: "Top-down, level 1",
      help: "What became of the issue slots. Follow the largest share but retiring.",
      unit: "percentunit",
      empty: needs("topdown", "cpus"),
      queries: { "{{category}}": topdown("pmu_cpu_topdown_ratio") },
    }).max(1),
  )
  .withPanel(
    lines({
      title: "Top-down, level 2",
      help: "Level 1 split in pairs, as far as this CPU can tell. Shares are of all slots.",
      unit: "percentunit",
      empty: "Needs the bundle topdown, and a CPU with counters to spare for level 2.",
      queries: { "{{category}}": topdown("pmu_cpu_topdown_level2_ratio") },
    }),
  )
  .withPanel(
    lines({
      title: "Cache misses in 1,000 instructions",
      help: "Data accesses that go past each level. More than 5 past the last level means that the working set outgrows the cache.",
      unit: "none",
      empty: needs("cache-hierarchy", "cpus"),
      queries: {
        L1: missesPerThousand("l1d_misses"),
        L2: missesPerThousand("l2_misses"),
        L3: missesPerThousand("l3_misses"),
      },
    }),
  )
  .withPanel(
    stack({
      title: "Turbo license",
      help: "Share of active cycles at each level, counting each core once. Levels 1 and 2 lower the frequency.",
      unit: "percentunit",
      empty: "Needs the bundle core-power, which only Skylake-SP to Ice Lake can count.",
      queries: Object.fromEntries(
        [0, 1, 2].map((level) => [`level ${level}`, licenseShare("", level, CPUS)]),
      ),
    }).max(1),
  )
  .withPanel(
    lines({
      title: "Memory bandwidth",
      help: "Bytes moved by each socket's memory controllers. Latency climbs steeply past about 70% of their peak.",
      unit: "Bps",
      empty: needs("memory-bandwidth", "uncore"),
      queries: {
        "socket {{socket}} read": memoryBytes("read"),
        "socket {{socket}} write": memoryBytes("write"),
      },
    }),
  )
  .withPanel(
    lines({
      title: "PCIe bandwidth",
      help: "What the devices behind each stack write to memory and read from it. A NIC writes what it receives, and reads what it sends.",
      unit: "Bps",
      empty: needs("pcie-bandwidth", "uncore"),
      queries: {
        [`${STACK} write`]: pcieBytes("write"),
        [`${STACK} read`]: pcieBytes("read"),
      },
    }),
  )
  .withPanel(
    lines({
      title: "DDIO misses",
      help: "Share of the devices' requests that miss the last-level cache. Writes that miss mean that the receive buffers outgrow their part of it.",
      unit: "percentunit",
      empty: "Needs the bundle ddio on a target with uncore, and a Xeon from Skylake-SP on.",
      queries: {
        "socket {{socket}} {{request}}": `pmu_uncore_ddio_miss_ratio{${ONE_HOST}, request=~"read|write"}`,
      },
    }),
  )
  .withPanel(
    lines({
      title: "Links between sockets",
      help: "Data that each socket sends and receives. If it grows with the packet rate, a NIC, its buffers and its worker are not all on one socket.",
      unit: "Bps",
      empty: needs("socket-links", "uncore"),
      queries: {
        "socket {{socket}} {{direction}}": `sum by (socket, direction) (pmu_uncore_socket_link_bytes_per_second{${ONE_HOST}})`,
      },
    }),
  )
  .withPanel(
    lines({
      title: "Remote memory reads",
      help: "Share of the reads that cross sockets. Over 10% means that threads run away from their memory.",
      unit: "percentunit",
      empty: needs("numa-reads", "uncore"),
      queries: {
        "socket {{socket}}": `pmu_uncore_numa_remote_read_ratio{${ONE_HOST}} or pmu_uncore_numa_far_miss_ratio{${ONE_HOST}}`,
      },
    }),
  )
  .withPanel(
    lines({
      title: "Power",
      help: "Drawn by each package and its memory. A package that stays at its rated power lowers its frequency.",
      unit: "watt",
      empty: needs("energy", "uncore"),
      queries: {
        "socket {{socket}} package": sum("socket", "pmu_uncore_package_joules_total", ONE_HOST),
        "socket {{socket}} memory": sum("socket", "pmu_uncore_dram_joules_total", ONE_HOST),
      },
    }),
  )
  .withPanel(bundlesDown(ONE_HOST));
