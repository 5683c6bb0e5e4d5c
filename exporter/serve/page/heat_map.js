// One metric of a target of CPUs, as a grid with a cell for each CPU.

import { drawCell } from "./cells.js";
import { make, setText, syncChildren } from "./dom.js";
import { setExplanation } from "./explanation.js";
import { format } from "./format.js";
import { valueOf } from "./model.js";

/** @import { Choices } from "./choices.js" */
/** @import { Column, Figures, Row } from "./model.js" */
/** @import { Cpu } from "./status.js" */

export class HeatMap {
  #metric = make("select", { onchange: () => this.#chooseMetric() });
  #note = make("span", { className: "note" });
  #sockets = make("div", {});
  /** @type {Figures} */
  #figures = { columns: [], rows: [], omissions: [] };
  /** @type {Cpu[]} */
  #cpus = [];
  #choices;

  element = make(
    "div",
    {},
    make("div", { className: "controls" }, make("label", {}, "Metric ", this.#metric), this.#note),
    this.#sockets,
  );

  /** @param {Choices} choices */
  constructor(choices) {
    this.#choices = choices;
  }

  /** @param {Figures} figures @param {Cpu[]} cpus */
  update(figures, cpus) {
    // When the chosen option goes, the browser chooses the first.
    syncChildren(
      this.#metric,
      figures.columns,
      ({ key }) => make("option", { value: key, selected: key === this.#choices.now.mappedKey }),
      (option, column) => setText(option, column.title),
    );
    this.#figures = figures;
    this.#cpus = cpus;
    this.#draw();
  }

  #chooseMetric() {
    this.#choices.change({ mappedKey: this.#metric.value });
    this.#draw();
  }

  #draw() {
    const column = this.#figures.columns.find(({ key }) => key === this.#metric.value);
    if (!column) return;
    const rows = new Map(this.#figures.rows.map((row) => [row.cpu, row]));
    /** @param {Row | undefined} row */
    const valueIn = (row) => valueOf(row?.cells.get(column.key));
    const cpus = this.#cpus.flatMap((cpu) => {
      const row = rows.get(String(cpu.cpu));
      return row ? [{ ...cpu, key: String(cpu.cpu), row }] : [];
    });
    const most = column.percent ? 1 : Math.max(0, ...cpus.map(({ row }) => valueIn(row) ?? 0));
    const whole = valueIn(rows.get(undefined));
    setText(
      this.#note,
      column.help +
        (column.kind === "verdict" ? "" : ` Shaded from 0 to ${format(most, column.percent)}.`) +
        (whole === undefined ? "" : ` Whole target: ${format(whole, column.percent)}.`),
    );
    syncChildren(
      this.#sockets,
      [...new Set(cpus.map((cpu) => cpu.socket))].map((socket) => ({ key: String(socket) })),
      ({ key }) =>
        make("div", {}, make("h3", {}, `Socket ${key}`), make("div", { className: "heat" })),
      (socket, { key }) =>
        syncChildren(
          socket.children[1],
          cpus.filter((cpu) => String(cpu.socket) === key),
          makeCpuCell,
          (element, { row }) => drawCpuCell(element, row, column, most),
        ),
    );
  }
}

/** @param {Cpu} cpu @returns {HTMLElement} */
function makeCpuCell(cpu) {
  const name = make("small", {}, `CPU ${cpu.cpu}`);
  setExplanation(name, `CPU ${cpu.cpu}:`, `Core ${cpu.core}${cpu.isolated ? ", isolated" : ""}.`);
  return make("div", {}, name, make("span", {}));
}

/** @param {HTMLElement} element @param {Row} row @param {Column} column @param {number} most */
function drawCpuCell(element, row, column, most) {
  const value = valueOf(row.cells.get(column.key));
  const share = most > 0 ? Math.min(1, Math.max(0, value ?? 0) / most) : 0;
  element.className = value === undefined ? "absent" : "";
  element.style.setProperty("--heat", `${Math.round(100 * share)}%`);
  drawCell(/** @type {HTMLElement} */ (element.children[1]), row, column);
}
