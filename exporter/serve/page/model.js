// Merges the tables of a target's bundles into one, with a row for each series.

import { namerOf } from "./names.js";

/** @import { Bundle, Culprit, Line, Status, Table, Target } from "./status.js" */
/** @import { Name } from "./names.js" */

/**
 * @typedef {{key: string, kind: "metric" | "packets" | "total" | "culprits" | "verdict", title: string,
 *   help: string, percent: boolean, bundle: ?Bundle}} Column
 * @typedef {{value: number, seconds: number, coverage: number, culprits?: Culprit[], text?: string}} Figure
 * @typedef {{reason: string, cause?: string}} Gap `cause` is the reason's name in the JSON.
 * @typedef {Figure | Gap} Cell
 * @typedef {{key: string, name: Name, text: string, cpu: string | undefined, isWhole: boolean,
 *   instances: ?number, cells: Map<string, Cell>}} Row `instances` is null for a row that the exporter no longer has.
 * @typedef {{key: string, titles: string[]}} Omission Figures without a column; `key` says why.
 * @typedef {{columns: Column[], rows: Row[], omissions: Omission[]}} Figures
 */

/** The packet source's message has more to say on these. */
const CAUSES_IN_SOURCE = ["packet_source_down", "no_dataplane_count", "no_drop_count"];
/** These pass within seconds. */
const PASSING_CAUSES = ["just_started", "awaits_dataplane"];

/** @type {Column} */
const PACKETS = {
  key: "packets",
  kind: "packets",
  title: "Packets/s",
  help: "Packets in a second.",
  percent: false,
  bundle: null,
};

/** @type {Column} */
const VERDICT = {
  key: "verdict",
  kind: "verdict",
  title: "Verdict",
  help: "What holds it back, by the rule of pmu_exporter explain.",
  percent: false,
  bundle: null,
};

/** @param {Cell | undefined} cell @returns {number | undefined} */
export function valueOf(cell) {
  return cell && "value" in cell ? cell.value : undefined;
}

/** @param {Row} row @param {Column} column @returns {Cell} */
export function cellOf(row, column) {
  if (column.kind === "verdict")
    return (
      row.cells.get(column.key) ?? { reason: "The top-down tree is not counted for this row." }
    );
  return row.cells.get(column.key) ?? { reason: whyNoCell(row, column.bundle) };
}

/** The exporter gives no reason where a bundle has no line at all for the series.
 * @param {Row} row @param {?Bundle} bundle @returns {string} */
function whyNoCell(row, bundle) {
  if (row.instances === null) return "The exporter no longer reports this row.";
  if (row.instances === 0) return "This has ended.";
  if (!bundle) return "No packet count is known for this row yet.";
  if (!bundle.up || (bundle.instances.missing > 0 && !row.isWhole)) {
    const status = [bundle.status, bundle.message].filter(Boolean).join(": ");
    return `${bundle.name} does not count for this row. Its status on the whole target is ${status}`;
  }
  if (row.isWhole) return "This figure is given for each instance, and not for the whole target.";
  if (bundle.tables.some((table) => table.core_type !== ""))
    return "This figure is not counted for this type of core. See the instance's other rows.";
  return `${bundle.name} does not count for this row.`;
}

/** @param {Bundle} bundle @param {Table} table
 * @returns {{metrics: Column[], totals: Column[], culprits: Map<string, Column>}} The last is by counter. */
function columnsOf(bundle, table) {
  return {
    metrics: table.metrics.map((metric) => ({
      key: `${bundle.name} ${metric.name} ${metric.label_value}`,
      kind: "metric",
      title: metric.title,
      help: metric.help.includes(metric.formula)
        ? metric.help
        : `${metric.help} Formula: ${metric.formula}.`,
      percent: metric.percent,
      bundle,
    })),
    totals: table.counters.map((counter) => ({
      key: `${bundle.name} ${counter.name}`,
      kind: "total",
      title: `${counter.title}, total`,
      help: counter.help,
      percent: false,
      bundle,
    })),
    culprits: new Map(
      table.counters
        .filter((counter) => counter.has_culprits)
        .map(({ name, help }) => [
          name,
          {
            key: `${bundle.name} ${name} culprits`,
            kind: "culprits",
            title: "Culprits",
            help,
            percent: false,
            bundle,
          },
        ]),
    ),
  };
}

/** @param {Row} row @param {Line} line @param {ReturnType<typeof columnsOf>} columns
 * @param {(cause: ?string) => Gap} explain */
function addCells(row, line, { metrics, totals }, explain) {
  const { seconds, packets } = line;
  /** @type {(value: ?number, reason: ?string) => Cell} */
  const cell = (value, reason) =>
    value === null ? explain(reason) : { value, seconds, coverage: line.coverage ?? 1 };
  metrics.forEach(({ key }, i) => row.cells.set(key, cell(line.values[i], line.value_reasons[i])));
  totals.forEach(({ key }, i) => row.cells.set(key, cell(line.counts[i], line.count_reasons[i])));
  if (line.verdict) row.cells.set(VERDICT.key, verdictCell(line.verdict, seconds));
  // Bundles can cover different times, and the shortest gives the freshest packet rate.
  const known = row.cells.get(PACKETS.key);
  const isFresher = !known || !("seconds" in known) || seconds < known.seconds;
  if (packets !== null && seconds > 0 && isFresher)
    row.cells.set(PACKETS.key, { value: packets / seconds, seconds, coverage: 1 });
  else if (packets === null && !known) row.cells.set(PACKETS.key, explain(line.packets_reason));
}

/** Its value puts the rows with a bottleneck first, and shades them on a map of CPUs.
 * @param {NonNullable<Line["verdict"]>} verdict @param {number} seconds @returns {Cell} */
function verdictCell({ summary, declined, path, tied, first }, seconds) {
  if (!summary) return { reason: declined };
  const value = Math.sign(path.length + tied.length + first.length);
  return { value, seconds, coverage: 1, text: summary.replaceAll("_", " ") };
}

/** The cell's value, by which it is sorted, is the largest share.
 * @param {Cell} total @param {Culprit[]} all @param {(name: string) => string} nameOf @returns {Cell} */
function culpritsCell(total, all, nameOf) {
  if ("reason" in total) return total;
  const culprits = all
    .filter(({ share }) => (share ?? 0) >= 0.01)
    .slice(0, 3)
    .map(({ name, share }) => ({ name: nameOf(name), share }));
  return { ...total, value: culprits[0]?.share ?? 0, culprits };
}

/** Adds its bundle to each title that several columns have. @param {Column[]} columns */
function withDistinctTitles(columns) {
  return columns.map((column) => {
    const namesakes = columns.filter(({ title }) => title === column.title);
    if (namesakes.length === 1 || !column.bundle) return column;
    const isEnough = namesakes.filter(({ bundle }) => bundle === column.bundle).length === 1;
    const origin = isEnough ? column.bundle.name : column.key.trim();
    return { ...column, title: `${column.title} (${origin})` };
  });
}

/** The reason of most rows. One that has ended or was idle says little about the metric.
 * @param {Column} column @param {Row[]} rows @returns {Gap | undefined} */
function mainGap(column, rows) {
  const gaps = rows.flatMap((row) => {
    const cell = row.cells.get(column.key);
    return cell && "reason" in cell ? [cell] : [];
  });
  const telling = gaps.filter(({ cause }) => cause !== "ended" && cause !== "idle");
  /** @type {Map<string, number>} */
  const votes = new Map();
  for (const { reason } of telling) votes.set(reason, (votes.get(reason) ?? 0) + 1);
  const most = Math.max(0, ...votes.values());
  return telling.find(({ reason }) => votes.get(reason) === most) ?? gaps[0];
}

/** @param {Target} target @param {Column[]} unshown @param {Row[]} rows @returns {Omission[]} */
function omissionsOf(target, unshown, rows) {
  /** @type {Map<string, Set<string>>} */
  const titles = new Map();
  /** @param {string} title @param {string} reason */
  const add = (title, reason) => titles.set(reason, (titles.get(reason) ?? new Set()).add(title));
  for (const column of unshown) {
    const gap = mainGap(column, rows);
    if (gap) add(column.title, gap.reason);
  }
  for (const { title, core_type, reason } of target.bundles.flatMap((bundle) => bundle.left_out))
    add(core_type ? `${title} on ${core_type} cores` : title, reason);
  return [...titles].map(([key, set]) => ({ key, titles: [...set] }));
}

/** The figures of one target, from one refresh to the next. */
export class TargetModel {
  /** The columns that have had a value. They stay while the exporter has them, so that a pause in
   * the traffic takes away neither a column nor the sort by it. @type {Set<string>} */
  #shown = new Set();

  /** @param {Target} target @param {Status["reasons"]} reasons @returns {Figures} */
  update(target, reasons) {
    const nameOf = namerOf(target);
    /** @param {string} name @returns {string} */
    const nameOfCulprit = (name) =>
      target.scope === "cgroup" ? nameOf({ cgroup: name }).parts.join("") : name;
    /** @param {?string} name @returns {Gap} */
    const explain = (name) => {
      const cause = name ?? "";
      const detail = CAUSES_IN_SOURCE.includes(cause) && target.packet_source?.message;
      return { cause, reason: reasons[cause] + (detail ? ` The exporter says: ${detail}` : "") };
    };
    /** @type {Map<string, Column>} */
    const columns = new Map();
    /** @type {Map<string, Row>} */
    const rows = new Map();
    for (const bundle of target.bundles) {
      for (const table of bundle.tables) {
        const own = columnsOf(bundle, table);
        if (table.rows.some((line) => line.verdict)) columns.set(VERDICT.key, VERDICT);
        for (const column of [...own.metrics, ...own.totals, ...own.culprits.values()])
          columns.set(column.key, column);
        const coreType = target.scope === "cpu" ? "" : table.core_type;
        for (const line of table.rows) {
          const key = JSON.stringify([line.labels, coreType]);
          const row = rows.get(key) ?? newRow(key, line, nameOf(line.labels), coreType);
          rows.set(key, row);
          addCells(row, line, own, explain);
          for (const [counter, column] of own.culprits) {
            const total = row.cells.get(`${bundle.name} ${counter}`) ?? explain(null);
            row.cells.set(
              column.key,
              culpritsCell(total, line.culprits?.[counter] ?? [], nameOfCulprit),
            );
          }
        }
      }
    }
    if (target.packet_source || target.scope === "region") columns.set(PACKETS.key, PACKETS);
    return this.#choose(target, [...columns.values()], [...rows.values()]);
  }

  /** A bundle shows its totals only if it has no metric to show, and none is about to come.
   * @param {Target} target @param {Column[]} all @param {Row[]} rows @returns {Figures} */
  #choose(target, all, rows) {
    const seen = all.filter(
      ({ key }) =>
        this.#shown.has(key) || rows.some((row) => valueOf(row.cells.get(key)) !== undefined),
    );
    this.#shown = new Set(seen.map(({ key }) => key));
    const unshown = all.filter(
      (c) => ["metric", "verdict"].includes(c.kind) && !this.#shown.has(c.key),
    );
    const coming = unshown.filter((c) => PASSING_CAUSES.includes(mainGap(c, rows)?.cause ?? ""));
    const metrics = [
      ...seen.filter((c) => c.kind === "metric" || c.kind === "culprits"),
      ...coming,
    ];
    const totals = seen.filter(
      (c) => c.kind === "total" && !metrics.some((m) => m.bundle === c.bundle),
    );
    const columns = [...seen.filter((c) => c.kind !== "total"), ...totals];
    return {
      columns: withDistinctTitles(columns),
      rows,
      omissions: omissionsOf(target, unshown, rows),
    };
  }
}

/** @param {string} key @param {Line} line @param {Name} name @param {string} coreType @returns {Row} */
function newRow(key, line, name, coreType) {
  if (coreType) name.parts.push(` (${coreType})`);
  return {
    key,
    name,
    text: name.parts.join(""),
    cpu: line.labels.cpu,
    isWhole: Object.keys(line.labels).length === 0,
    instances: line.instances,
    cells: new Map(),
  };
}
