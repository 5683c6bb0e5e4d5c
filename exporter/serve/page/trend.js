// The recent values of each row, and the small line that shows them.

import { valueOf } from "./model.js";

/** @import { Figures } from "./model.js" */

const REFRESHES = 30;
const SVG = "http://www.w3.org/2000/svg";

export class Trends {
  /** By row, one array for each refresh. A table can have thousands of rows, so they are compact.
   * @type {Map<string, Float32Array[]>} */
  #history = new Map();
  /** Which column each place in those arrays is for. @type {string[]} */
  #columns = [];

  /** @param {Figures} figures */
  add({ columns, rows }) {
    this.#columns = [...new Set([...this.#columns, ...columns.map(({ key }) => key)])];
    this.#history = new Map(
      rows.map((row) => [
        row.key,
        [
          ...(this.#history.get(row.key) ?? []).slice(1 - REFRESHES),
          Float32Array.from(this.#columns, (key) => valueOf(row.cells.get(key)) ?? NaN),
        ],
      ]),
    );
  }

  /** @param {Element} parent @param {string} rowKey @param {string} columnKey */
  draw(parent, rowKey, columnKey) {
    const place = this.#columns.indexOf(columnKey);
    const values = (this.#history.get(rowKey) ?? []).map((past) => past[place] ?? NaN);
    const most = Math.max(0, ...values.filter(Number.isFinite)) || 1;
    const step = REFRESHES / Math.max(1, values.length - 1);
    const points = values.flatMap((value, i) =>
      Number.isFinite(value) ? [`${step * i},${11 - (10 * value) / most}`] : [],
    );
    (parent.querySelector("polyline") ?? addLine(parent)).setAttribute("points", points.join(" "));
  }
}

/** @param {Element} parent @returns {Element} */
function addLine(parent) {
  const svg = parent.appendChild(document.createElementNS(SVG, "svg"));
  svg.setAttribute("viewBox", `0 0 ${REFRESHES} 12`);
  svg.setAttribute("preserveAspectRatio", "none");
  return svg.appendChild(document.createElementNS(SVG, "polyline"));
}
