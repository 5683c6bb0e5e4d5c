import { board, hostChoice, row, variable } from "./board.js";
import { NEEDS_LICENSE, lines, needs, stack } from "./panels.js";
import { ONE_HOST, bottom, busiest, ipc, licenseShare, most, rate, ratio, sum } from "./queries.js";
import { bundlesDown, figures } from "./tables.js";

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
  const unit = "on (cluster, job, instance, target, unit, cpu)";
  const named = `${bytes} * ${unit} group_left (pci_bus, interfaces) pmu_uncore_info{${ONE_HOST}}`;
  const amd = `pmu_uncore_pcie_stack_${direction}_bytes_per_second{${ONE_HOST}}`;
  return `${named} or ${unit} ${bytes} or ${amd}`;
}

function missesPerThousand(counter: string): string {
  return `1000 * ${ratio("", `pmu_cpu_${counter}_total`, "pmu_cpu_cache_base_instructions_total", CPUS)}`;
}

function byCpu(counter: string): string {
  return sum("cpu", `pmu_cpu_${counter}_total`, CPUS);
}

const CPU = "CPU {{cpu}}";

const cpus = figures(
  {
    title: "CPUs",
    help: "Every CPU of the target, at the end of the time range. Click a heading to sort by it. A dash means that the host does not count the figure.",
    bad: "One CPU far from the others, such as an isolated CPU that switches tasks, or a busy one with an IPC under 1.",
    empty: needs("scheduler, page-faults or inst-and-clock", "cpus"),
    labels: { cpu: "CPU" },
    span: 16,
  },
  [
    { title: "Switches", unit: "ops", query: byCpu("context_switches") },
    { title: "Migrations", unit: "ops", query: byCpu("migrations") },
    { title: "Minor faults", unit: "ops", query: byCpu("minor_faults") },
    { title: "Major faults", unit: "ops", query: byCpu("major_faults") },
    { title: "Cycles", unit: "hertz", query: byCpu("cycles") },
    { title: "IPC", unit: "none", query: ipc("cpu", CPUS) },
  ],
);

export const host = board("Host", "Which of this host's CPUs stands out, and what holds it up?")
  .withVariable(hostChoice())
  .withVariable(variable("target", `pmu_cpu_enabled_seconds_total{${ONE_HOST}}`))
  .withPanel(cpus)
  .withPanel(bundlesDown(ONE_HOST, undefined, 8))
  .withPanel(
    lines({
      title: "Context switches",
      help: "Switches from one task to another, for the ten CPUs with most.",
      bad: "Tens of thousands in a second on one CPU. On an isolated CPU with a polling worker, any at all.",
      unit: "ops",
      empty: needs("scheduler", "cpus"),
      queries: { [CPU]: most(byCpu("context_switches")) },
      span: 8,
    }),
  )
  .withPanel(
    lines({
      title: "Minor page faults",
      help: "Page faults that are served from memory, for the ten CPUs with most.",
      bad: "Many thousands in a second that do not end. Some program maps and frees memory again and again, and Workloads shows which.",
      unit: "ops",
      empty: needs("page-faults", "cpus"),
      queries: { [CPU]: most(byCpu("minor_faults")) },
      span: 8,
    }),
  )
  .withPanel(
    lines({
      title: "Major page faults",
      help: "Page faults that wait for storage, for the ten CPUs with most.",
      bad: "A line that stays above zero. Memory is short.",
      unit: "ops",
      empty: needs("page-faults", "cpus"),
      queries: { [CPU]: most(byCpu("major_faults")) },
      span: 8,
    }),
  )
  .withRow(row("Cores: needs a hardware PMU"))
  .withPanel(
    lines({
      title: "IPC",
      help: "Instructions for each cycle, for all CPUs together and for the ten lowest among the fifty busiest.",
      bad: "A busy CPU that stays under 1. It is probably waiting for memory, and the top-down shares will tell.",
      unit: "none",
      empty: needs("inst-and-clock", "cpus"),
      queries: {
        [CPU]: bottom(ipc("cpu", CPUS), 10, busiest(byCpu("cycles"), 50)),
        all: ipc("", CPUS),
      },
    }),
  )
  .withPanel(
    lines({
      title: "Cycles",
      help: "Unhalted cycles in a second, for the ten busiest CPUs. A CPU that is always busy shows its frequency.",
      bad: "A CPU that is always busy, and yet falls below the others. Heat, a power limit or wide vectors have lowered its frequency.",
      unit: "hertz",
      empty: needs("inst-and-clock", "cpus"),
      queries: { [CPU]: most(byCpu("cycles")) },
    }),
  )
  .withPanel(
    stack({
      title: "Top-down, level 1",
      help: "What became of the slots in which the cores could have issued an operation. Only the retiring share is useful work.",
      bad: "Retiring under about 30%. The largest of the other shares names the cause, and level 2 splits it further.",
      empty: needs("topdown", "cpus"),
      queries: { "{{category}}": topdown("pmu_cpu_topdown_ratio") },
    }),
  )
  .withPanel(
    lines({
      title: "Top-down, level 2",
      help: "Each share of level 1 split in two, as far as this CPU can tell. All are shares of all slots.",
      bad: "Over 20% for any cause of lost slots. If that is memory, look at the cache misses next.",
      unit: "percentunit",
      empty: "Needs the bundle topdown, and a CPU with counters to spare for level 2.",
      queries: { "{{category}}": topdown("pmu_cpu_topdown_level2_ratio") },
    }),
  )
  .withPanel(
    lines({
      title: "Cache misses in 1,000 instructions",
      help: "Data accesses that go past each level of the cache.",
      bad: "Over 5 for L3. The data in use does not fit in the cache.",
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
      help: "The share of active cycles at each license level. Each core counts once. Wide vectors need level 1 or 2, which lower the frequency.",
      bad: "Over 5% at level 2. All code on those cores then runs slower.",
      empty: NEEDS_LICENSE,
      queries: Object.fromEntries(
        [0, 1, 2].map((level) => [`level ${level}`, licenseShare("", level, CPUS)]),
      ),
    }),
  )
  .withRow(row("Sockets: needs the uncore PMUs of a physical machine"))
  .withPanel(
    lines({
      title: "Memory bandwidth",
      help: "Bytes that each socket's memory controllers read and write.",
      bad: "Reads and writes together past about 70% of the memory's peak. Latency then climbs steeply.",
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
      help: "Bytes that the devices behind each PCIe stack write to memory and read from it. A NIC writes what it receives, and reads what it sends.",
      bad: "A line that flattens near the link's limit. That is 16 GB/s for 16 lanes of PCIe 3, and about half as much with small packets.",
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
      help: "The share of the devices' reads and writes that miss the last-level cache.",
      bad: "Write misses that rise with the traffic. The receive buffers do not fit in the part of the cache that devices may fill, so use smaller rings.",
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
      help: "Data that each socket sends to the others, and receives from them.",
      bad: "Traffic that grows with the packet rate. A NIC, its buffers and its worker are not all on one socket.",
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
      help: "The share of reads from memory that cross from one socket to another.",
      bad: "Over 10%. Threads run on one socket while their memory is on another.",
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
      help: "The power that each package and its memory draw.",
      bad: "A package that stays at its rated power. It is lowering its frequency to stay there.",
      unit: "watt",
      empty: needs("energy", "uncore"),
      queries: {
        "socket {{socket}} package": sum("socket", "pmu_uncore_package_joules_total", ONE_HOST),
        "socket {{socket}} memory": sum("socket", "pmu_uncore_dram_joules_total", ONE_HOST),
      },
    }),
  );
