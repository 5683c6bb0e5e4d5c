// A target's figures as a table that can be sorted and filtered.

import { drawCell } from "./cells.js";
import { handFocusTo, isInUse, make, setText, showText, syncChildren } from "./dom.js";
import { setExplanation } from "./explanation.js";
import { counted } from "./format.js";
import { valueOf } from "./model.js";
import { matchesWord } from "./names.js";
import { TableFrame } from "./table_frame.js";
import { Trends } from "./trend.js";

/** @import { Choices } from "./choices.js" */
/** @import { Column, Figures, Row } from "./model.js" */

const FIRST_ROWS = 50;
const MORE_ROWS = 200;
const NAME = { key: "name", title: "Name", help: "" };
const TREND = { key: "trend" };
const NATURAL_ORDER = new Intl.Collator(undefined, { numeric: true });

export class InstanceTable {
  #filter = make("input", { type: "search", oninput: () => this.#applyFilter() });
  #note = make("span", { className: "note" });
  #held = make("mark", { className: "held" });
  #head = make("tr", {});
  #body = make("tbody", {});
  #table = make("table", { className: "instances" }, make("thead", {}, this.#head), this.#body);
  frame = new TableFrame(this.#table);
  #more = make("button", { onclick: () => this.#showMore() }, "Show more");
  #limit = FIRST_ROWS;
  /** @type {Figures} */
  #figures = { columns: [], rows: [], omissions: [] };
  /** @type {Row[]} */
  #drawn = [];
  #trends = new Trends();
  #summedNoun;
  #choices;

  element = make(
    "div",
    {},
    make("div", { className: "controls" }, make("label", {}, "Filter ", this.#filter), this.#note),
    this.frame.element,
    this.#more,
  );

  /** @param {string} scope @param {Choices} choices */
  constructor(scope, choices) {
    this.#choices = choices;
    this.#filter.value = choices.now.filter ?? "";
    this.#summedNoun = { thread: "thread", region: "thread", process: "process" }[scope];
    if (scope === "cgroup") this.#filter.placeholder = "name or /path";
  }

  /** @param {Figures} figures */
  update(figures) {
    this.#figures = figures;
    this.#trends.add(figures);
    this.#draw(isInUse(this.#body));
  }

  #applyFilter() {
    this.#choices.change({ filter: this.#filter.value });
    this.#draw();
  }

  #showMore() {
    this.#limit += MORE_ROWS;
    this.#draw();
    this.#body.querySelector(":focus")?.scrollIntoView({ block: "nearest" });
  }

  /** @returns {string} */
  #sortedBy() {
    const keys = [...this.#figures.columns, NAME].map(({ key }) => key);
    return keys.find((key) => key === this.#choices.now.sortKey) ?? keys[0];
  }

  /** @param {string} key */
  #sortBy(key) {
    const isAscending =
      this.#sortedBy() === key ? !this.#choices.now.isAscending : key === NAME.key;
    this.#choices.change({ sortKey: key, isAscending });
    this.#draw();
  }

  /** Rows without a value come last, and the whole target first. @returns {Row[]} */
  #matchingRows() {
    const words = this.#filter.value.toLowerCase().split(/\s+/);
    const rows = this.#figures.rows.filter(({ name }) =>
      words.every((word) => matchesWord(name, word)),
    );
    const key = this.#sortedBy();
    const sign = this.#choices.now.isAscending ? 1 : -1;
    return rows.sort((a, b) => {
      if (a.isWhole !== b.isWhole) return a.isWhole ? -1 : 1;
      if (key === NAME.key) return sign * NATURAL_ORDER.compare(a.text, b.text);
      const [x, y] = [valueOf(a.cells.get(key)), valueOf(b.cells.get(key))];
      if (x === undefined || y === undefined)
        return Number(x === undefined) - Number(y === undefined);
      return sign * (x - y);
    });
  }

  /** The rows that are on the page, in their present order, with their new figures. @returns {Row[]} */
  #heldRows() {
    const now = new Map(this.#figures.rows.map((row) => [row.key, row]));
    return this.#drawn.map(
      (row) => now.get(row.key) ?? { ...row, instances: null, cells: new Map() },
    );
  }

  /** @param {boolean} keepsOrder Moving a row would clear the selection or the focus in it. */
  #draw(keepsOrder = false) {
    const { columns } = this.#figures;
    const plotted = columns.find(({ key }) => key === this.#sortedBy()) ?? columns[0];
    const firstNew = this.#drawn.length;
    const matching = this.#matchingRows();
    this.#drawn = keepsOrder ? this.#heldRows() : matching.slice(0, this.#limit);
    this.#drawHeadings(plotted);
    syncChildren(
      this.#body,
      this.#drawn,
      () => make("tr", {}),
      (line, row) => this.#drawRow(line, row, plotted),
    );
    setText(
      this.#note,
      keepsOrder
        ? "The rows keep their order while you select in them."
        : `${this.#drawn.length} of ${counted(matching.length, "row")}`,
    );
    // The note scrolls away, but the heading of the names stays in view.
    showText(this.#held, keepsOrder ? "order held" : "");
    const isComplete = matching.length <= this.#limit;
    if (isComplete && document.activeElement === this.#more)
      handFocusTo(this.#body.rows[Math.min(firstNew, this.#drawn.length - 1)]?.cells[0]);
    this.#more.hidden = isComplete;
  }

  /** @param {Column | undefined} plotted */
  #drawHeadings(plotted) {
    const trend = { ...TREND, title: plotted ? `Trend of ${plotted.title}` : "", help: "" };
    syncChildren(
      this.#head,
      [NAME, ...this.#figures.columns, trend],
      ({ key }) =>
        key === TREND.key
          ? make("th", { className: "trend" }, make("span", {}))
          : make(
              "th",
              {},
              make("button", { onclick: () => this.#sortBy(key) }),
              key === NAME.key ? this.#held : "",
            ),
      (heading, { key, title, help }) => {
        const order = this.#choices.now.isAscending ? "ascending" : "descending";
        heading.ariaSort = key === this.#sortedBy() ? order : null;
        setExplanation(heading, `${title}:`, help);
        heading.classList.toggle("words", title === "Culprits" || title === "Verdict");
        setText(heading.children[0], title);
      },
    );
  }

  /** @param {HTMLElement} line @param {Row} row @param {Column | undefined} plotted */
  #drawRow(line, row, plotted) {
    /** @type {(Column | {key: string, kind?: undefined})[]} */
    const columns = [NAME, ...this.#figures.columns, TREND];
    syncChildren(
      line,
      columns,
      ({ key }) => make("td", { className: key === TREND.key ? "trend" : "" }),
      (element, column) => {
        if (column.kind) drawFigure(element, row, column);
        else if (column === NAME) this.#drawName(element, row);
        else this.#trends.draw(element, row.key, plotted?.key ?? "");
      },
    );
  }

  /** @param {HTMLElement} element @param {Row} row */
  #drawName(element, { name, text, instances }) {
    if (element.children.length === 0)
      element.append(make("span", {}), make("mark", {}), make("small", { tabIndex: 0 }));
    const [title, mark, detail] = /** @type {HTMLElement[]} */ ([...element.children]);
    if (title.textContent !== text)
      title.replaceChildren(...name.parts.map((part) => make("bdi", {}, part)));
    showText(mark, this.#markFor(instances));
    showText(detail, name.detail);
    detail.title = name.detail;
  }

  /** @param {?number} instances @returns {string} */
  #markFor(instances) {
    if (instances === null) return "no longer reported";
    if (instances === 0) return "ended";
    return instances > 1 && this.#summedNoun
      ? `sum of ${counted(instances, this.#summedNoun)}`
      : "";
  }
}

/** A share also gets a bar. @param {HTMLElement} element @param {Row} row @param {Column} column */
function drawFigure(element, row, column) {
  const share = column.percent ? (valueOf(row.cells.get(column.key)) ?? 0) : 0;
  element.style.setProperty("--bar", `${Math.round(100 * share)}%`);
  drawCell(element, row, column);
}
