// Turns /api/v1/status into one table for each target.

/**
 * @typedef {{name: string, title: string, help: string, featured: boolean}} Counter
 * @typedef {{name: string, label_value: string, title: string, help: string, percent: boolean}} Metric
 * @typedef {{labels: Record<string, string>, enabled_seconds: number, running_seconds: number,
 *   seconds: number, calls: ?number, packets: ?number, counts: (?number)[], values: (?number)[]}} Line
 * @typedef {{extent: string, core_type: string, counters: Counter[], metrics: Metric[], rows: Line[]}} Table
 * @typedef {{name: string, description: string, status: string, up: boolean, message: string, tables: Table[]}} Bundle
 * @typedef {{name: string, scope: string, bundles: Bundle[], packet_source: ?{up: boolean, message: string}}} Target
 * @typedef {{cpu: number, socket: number, core: number, isolated: boolean}} Cpu
 * @typedef {{name: string, cpu_id: string, microarchitecture: string, has_pmu: boolean, cpus: Cpu[]}} Host
 * @typedef {{version: string, window_seconds: number, host: Host, targets: Target[]}} Status
 * @typedef {{key: string, title: string, help: string, percent: boolean}} Column
 * @typedef {{name: string, cpu: string, multiplexed: boolean, values: Map<string, number>}} Row
 * @typedef {{columns: Column[], rows: Row[]}} Figures
 */

/** @param {string} scope @param {Record<string, string>} labels @returns {string} */
function nameOf(scope, labels) {
  if (Object.keys(labels).length === 0) return "(whole target)";
  if (scope === "uncore" && labels.unit === undefined) return `socket ${labels.socket}`;
  if (scope === "uncore") return `${labels.unit} on CPU ${labels.cpu}`;
  if (scope === "cpu") return `CPU ${labels.cpu}`;
  if (scope === "cgroup") return labels.cgroup;
  const { process, thread, tid, code_region: region, ...captured } = labels;
  const words = [thread === undefined ? process : `${process}/${thread}`];
  if (tid !== undefined) words.push(tid);
  words.push(...Object.entries(captured).map(([name, value]) => `${name}=${value}`));
  if (region !== undefined) words.push("›", region);
  return words.join(" ");
}

/** @param {Target} target @returns {Figures} */
export function figuresOf(target) {
  /** @type {Map<string, Column>} */
  const columns = new Map();
  /** @type {Map<string, Row>} */
  const rows = new Map();
  for (const bundle of target.bundles) {
    const hasMetric = bundle.tables.some((table) =>
      table.rows.some((line) => line.values.some((value) => value !== null)),
    );
    for (const table of bundle.tables) {
      for (const line of table.rows) {
        const name =
          nameOf(target.scope, line.labels) + (table.core_type ? ` (${table.core_type})` : "");
        const row = rows.get(name) ?? {
          name,
          cpu: line.labels.cpu,
          multiplexed: false,
          values: new Map(),
        };
        rows.set(name, row);
        row.multiplexed ||= line.running_seconds < 0.995 * line.enabled_seconds;
        /** @type {(key: string, title: string, help: string, percent: boolean, value: ?number) => void} */
        const put = (key, title, help, percent, value) => {
          if (value === null) return;
          if (!columns.has(key)) columns.set(key, { key, title, help, percent });
          row.values.set(key, value);
        };
        if (line.packets !== null && line.seconds > 0)
          put("packets", "Packets/s", "Packets in a second.", false, line.packets / line.seconds);
        table.metrics.forEach((metric, i) =>
          put(
            `${bundle.name} ${metric.name} ${metric.label_value}`,
            metric.title,
            `${bundle.name}: ${metric.help}`,
            metric.percent,
            line.values[i],
          ),
        );
        if (hasMetric) continue;
        table.counters.forEach((counter, i) =>
          put(
            `${bundle.name} ${counter.name}`,
            `${counter.title}, total`,
            `${bundle.name}: ${counter.help}`,
            false,
            line.counts[i],
          ),
        );
      }
    }
  }
  return { columns: [...columns.values()], rows: [...rows.values()] };
}

/** @param {number | undefined} value @param {Column} column @returns {string} */
export function format(value, column) {
  if (value === undefined) return "–";
  if (column.percent) return (100 * value).toFixed(1) + "%";
  const size = Math.abs(value);
  if (size === 0 || (size >= 0.01 && size < 1000)) return String(Number(value.toPrecision(3)));
  const step = Math.min(5, Math.max(-4, Math.floor(Math.log10(size) / 3)));
  return (
    Number((value / 1000 ** step).toPrecision(3)) +
    ["p", "n", "µ", "m", "", "k", "M", "G", "T", "P"][step + 4]
  );
}
