// A target's heat map or table. Users' names only ever become text nodes.

import { format } from "./model.js";

/** @typedef {import("./model.js").Figures} Figures */
/** @typedef {import("./model.js").Column} Column */
/** @typedef {import("./model.js").Host} Host */

const HISTORY = 30;
const PAGE = 50;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export class HeatMap {
  constructor() {
    this.choice = make("select", { onchange: () => this.draw() });
    this.note = make("span", { className: "note" });
    this.grids = make("div", {});
    this.element = make(
      "div",
      {},
      make("div", { className: "controls" }, make("label", {}, "Metric ", this.choice), this.note),
      this.grids,
    );
    /** @type {Figures} */
    this.figures = { columns: [], rows: [] };
    /** @type {Host["cpus"]} */
    this.cpus = [];
  }

  /** @param {Figures} figures @param {Host} host */
  update(figures, host) {
    // Replacing the options would close the list under the user's hand.
    for (const column of figures.columns) {
      if (![...this.choice.options].some((option) => option.value === column.key))
        this.choice.add(new Option(column.title, column.key));
    }
    this.figures = figures;
    this.cpus = host.cpus;
    this.draw();
  }

  draw() {
    const column = this.figures.columns.find(({ key }) => key === this.choice.value);
    this.grids.replaceChildren();
    this.note.textContent = "It has no value now.";
    if (!column) return;
    const rows = new Map(this.figures.rows.map((row) => [row.cpu, row]));
    const most = Math.max(0, ...this.figures.rows.map((row) => row.values.get(column.key) ?? 0));
    const whole = rows.get(/** @type {any} */ (undefined))?.values.get(column.key);
    this.note.textContent =
      `${column.help} Shaded from 0 to ${format(most, column)}.` +
      (whole === undefined ? "" : ` Whole target: ${format(whole, column)}.`);
    for (const socket of new Set(this.cpus.map((cpu) => cpu.socket))) {
      const cells = this.cpus
        .filter((cpu) => cpu.socket === socket && rows.has(String(cpu.cpu)))
        .map((cpu) => {
          const row = rows.get(String(cpu.cpu));
          const value = row?.values.get(column.key);
          const title = `CPU ${cpu.cpu}, core ${cpu.core}${cpu.isolated ? ", isolated" : ""}${row?.multiplexed ? ", multiplexed" : ""}`;
          const cell = make(
            "div",
            { title, className: value === undefined ? "absent" : "" },
            make("small", {}, `${cpu.cpu}${row?.multiplexed ? " *" : ""}`),
            format(value, column),
          );
          cell.style.setProperty(
            "--heat",
            `${most > 0 ? Math.round((100 * Math.max(0, value ?? 0)) / most) : 0}%`,
          );
          return cell;
        });
      if (cells.length > 0)
        this.grids.append(
          make("h3", {}, `Socket ${socket}`),
          make("div", { className: "heat" }, ...cells),
        );
    }
  }
}

/** @param {(number | undefined)[]} values @returns {SVGElement} */
function sparkline(values) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const line = document.createElementNS("http://www.w3.org/2000/svg", "polyline");
  const most = Math.max(...values.map((value) => value ?? 0)) || 1;
  const points = values.flatMap((value, i) =>
    value === undefined
      ? []
      : [`${(HISTORY * i) / Math.max(1, values.length - 1)},${11 - (10 * value) / most}`],
  );
  svg.setAttribute("viewBox", `0 0 ${HISTORY} 12`);
  svg.setAttribute("preserveAspectRatio", "none");
  line.setAttribute("points", points.join(" "));
  svg.append(line);
  return svg;
}

export class InstanceTable {
  constructor() {
    this.filter = make("input", { type: "search", oninput: () => this.draw() });
    this.note = make("span", { className: "note" });
    this.more = make(
      "button",
      { onclick: () => ((this.shown += 4 * PAGE), this.draw()) },
      "Show more",
    );
    this.head = make("tr", {});
    this.body = make("tbody", {});
    this.element = make(
      "div",
      {},
      make("div", { className: "controls" }, make("label", {}, "Filter ", this.filter), this.note),
      make(
        "div",
        { className: "scroll" },
        make("table", { className: "instances" }, make("thead", {}, this.head), this.body),
      ),
      make("p", {}, this.more),
    );
    this.shown = PAGE;
    /** The key of a column, or "" for the name. Null until there is a column. @type {?string} */
    this.sortKey = null;
    this.descending = true;
    /** @type {Figures} */
    this.figures = { columns: [], rows: [] };
    /** Each row's recent values, by its name. @type {Map<string, Float32Array[]>} */
    this.history = new Map();
    /** Where each column is in those. @type {string[]} */
    this.keys = [];
    this.headings = "";
  }

  /** @param {Figures} figures */
  update(figures) {
    this.keys = [...new Set([...this.keys, ...figures.columns.map(({ key }) => key)])];
    this.history = new Map(
      figures.rows.map((row) => [
        row.name,
        [
          ...(this.history.get(row.name) ?? []).slice(1 - HISTORY),
          Float32Array.from(this.keys, (key) => row.values.get(key) ?? NaN),
        ],
      ]),
    );
    this.figures = figures;
    this.sortKey ??= figures.columns[0]?.key ?? null;
    this.draw();
  }

  /** @param {Column} column @returns {HTMLElement} */
  heading(column) {
    const sort = () => {
      this.descending = this.sortKey === column.key ? !this.descending : column.key !== "";
      this.sortKey = column.key;
      this.draw();
    };
    return make(
      "th",
      { className: column.key ? "number" : "", title: column.help },
      make("button", { onclick: sort }, column.title),
    );
  }

  /** @param {Column | undefined} plotted */
  drawHead(plotted) {
    const columns = [{ key: "", title: "Name", help: "", percent: false }, ...this.figures.columns];
    // Buttons are kept while the columns are, so that they keep the focus.
    if (this.headings !== (this.headings = JSON.stringify(columns))) {
      this.head.replaceChildren(...columns.map((column) => this.heading(column)), make("th", {}));
    }
    columns.forEach((column, i) => {
      this.head.children[i].ariaSort =
        column.key !== this.sortKey ? null : this.descending ? "descending" : "ascending";
    });
    this.head.children[columns.length].textContent = plotted ? `Trend of ${plotted.title}` : "";
  }

  draw() {
    const { columns } = this.figures;
    const key = this.sortKey ?? "";
    const plotted = columns.find((column) => column.key === key) ?? columns[0];
    const order = new Intl.Collator(undefined, { numeric: true });
    const sign = this.descending ? -1 : 1;
    const rows = this.figures.rows.filter((row) =>
      row.name.toLowerCase().includes(this.filter.value.toLowerCase()),
    );
    rows.sort((a, b) => {
      if (key === "") return sign * order.compare(a.name, b.name);
      const [x, y] = [a.values.get(key), b.values.get(key)];
      return x === undefined || y === undefined
        ? Number(x === undefined) - Number(y === undefined)
        : sign * (x - y);
    });
    this.drawHead(plotted);
    const place = this.keys.indexOf(plotted?.key);
    this.body.replaceChildren(
      ...rows
        .slice(0, this.shown)
        .map((row) =>
          make(
            "tr",
            {},
            make(
              "td",
              {},
              row.name,
              row.multiplexed
                ? make("span", { className: "warn", title: "Multiplexed or sampled" }, " *")
                : "",
            ),
            ...columns.map((column) =>
              make("td", { className: "number" }, format(row.values.get(column.key), column)),
            ),
            make(
              "td",
              {},
              sparkline(
                (this.history.get(row.name) ?? []).map((past) =>
                  Number.isFinite(past[place]) ? past[place] : undefined,
                ),
              ),
            ),
          ),
        ),
    );
    this.note.textContent = `${Math.min(this.shown, rows.length)} of ${rows.length}`;
    this.more.hidden = rows.length <= this.shown;
  }
}
