// The part of the page for one target: its figures, the time that they cover, and what is absent.

import { Choices } from "./choices.js";
import { make, setText, showText, syncChildren } from "./dom.js";
import { counted, duration } from "./format.js";
import { HeatMap } from "./heat_map.js";
import { TargetModel } from "./model.js";
import { InstanceTable } from "./table.js";

/** @import { Figures } from "./model.js" */
/** @import { Status, Target } from "./status.js" */

const MOST_TITLES = 8;

/**
 * A ratio reaches back to an earlier reading, and the exporter reads only when it is asked. So the
 * first figures after a quiet time cover all of that time.
 * @param {Figures} figures @param {number} window @param {number} watchedSeconds For how long the page has polled without a break.
 * @returns {{text: string, isLong: boolean}}
 */
function spanOf({ columns, rows }, window, watchedSeconds) {
  let [least, most] = [Infinity, 0];
  for (const { key } of columns.filter(({ kind }) => kind !== "total")) {
    for (const cell of rows.map((row) => row.cells.get(key))) {
      if (!cell || !("seconds" in cell)) continue;
      [least, most] = [Math.min(least, cell.seconds), Math.max(most, cell.seconds)];
    }
  }
  if (most === 0) return { text: "", isLong: false };
  const span = [...new Set([duration(least), duration(most)])].join(" to ");
  const isLong = most > window + 5 && watchedSeconds < window + 5;
  return { text: `over the last ${span}${isLong ? ". Fresher figures follow" : ""}`, isLong };
}

/** @param {string[]} titles @returns {string} */
function firstFew(titles) {
  const rest = titles.length - MOST_TITLES;
  return titles.slice(0, MOST_TITLES).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

export class TargetSection {
  #model = new TargetModel();
  #labels = make("small", {});
  #span = make("span", { className: "span" });
  #missing = make("span", { className: "warn" });
  #asTable = make("input", { type: "checkbox" });
  #nothing = make(
    "p",
    { className: "note" },
    "Nothing counts here now. The table of bundles says why.",
  );
  /** The style sheet shows each part only while the table or the map has its sign. */
  #legend = make(
    "p",
    { className: "note legend" },
    make(
      "span",
      { className: "for-estimate" },
      "* An estimate: the bundle was multiplexed, or only some calls were read. ",
    ),
    make("span", { className: "for-dash" }, "– No value. Click a dash for the reason."),
  );
  #omitted = make("summary", {});
  #reasons = make("ul", {});
  #omissions = make("details", { className: "note omissions" }, this.#omitted, this.#reasons);
  #hasFigures = false;
  #map;
  table;
  element;

  /** @param {Target} target */
  constructor(target) {
    const choices = new Choices(target.name);
    this.#map = target.scope === "cpu" ? new HeatMap(choices) : null;
    this.table = new InstanceTable(target.scope, choices);
    // A dataplane's few workers are best seen with their load and drops side by side.
    this.#asTable.checked =
      this.#map === null || (choices.now.asTable ?? target.packet_source !== null);
    this.#asTable.onchange = () => {
      choices.change({ asTable: this.#asTable.checked });
      this.#chooseView();
    };
    this.element = make(
      "section",
      {},
      make(
        "div",
        { className: "heading" },
        make("h2", {}, make("bdi", {}, target.name), this.#labels),
        this.#span,
        this.#missing,
        make("label", { hidden: this.#map === null }, this.#asTable, " Table"),
      ),
      this.#nothing,
      this.#map?.element ?? "",
      this.table.element,
      this.#legend,
      this.#omissions,
    );
  }

  /** @param {Target} target @param {Status} status @param {number} watchedSeconds */
  update(target, status, watchedSeconds) {
    const figures = this.#model.update(target, status.reasons);
    const labels = Object.entries(target.labels).map(([name, value]) => `, ${name}=${value}`);
    setText(this.#labels, ` by ${target.scope}${labels.join("")}`);
    const span = spanOf(figures, status.window_seconds, watchedSeconds);
    setText(this.#span, span.text);
    this.#span.classList.toggle("warn", span.isLong);
    const missing = Math.max(0, ...target.bundles.map((b) => (b.up ? b.instances.missing : 0)));
    showText(this.#missing, missing > 0 ? `${counted(missing, "instance")} missing` : "");
    this.#nothing.hidden = figures.rows.length > 0;
    this.#hasFigures = figures.columns.length > 0;
    this.#map?.update(figures, status.host.cpus);
    this.table.update(figures);
    this.#chooseView();
    this.#showOmissions(figures);
  }

  /** The reasons are folded away, or they would read as footnotes to the columns that are there.
   * @param {Figures} figures */
  #showOmissions({ omissions }) {
    this.#omissions.hidden = omissions.length === 0;
    setText(this.#omitted, `Not shown: ${firstFew(omissions.flatMap(({ titles }) => titles))}`);
    syncChildren(
      this.#reasons,
      omissions,
      () => make("li", {}),
      (item, { key, titles }) => setText(item, `No value for ${firstFew(titles)}: ${key}`),
    );
  }

  #chooseView() {
    this.table.element.hidden = !this.#hasFigures || !this.#asTable.checked;
    if (this.#map) this.#map.element.hidden = !this.#hasFigures || this.#asTable.checked;
  }
}
