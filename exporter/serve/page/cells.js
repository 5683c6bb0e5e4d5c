// One figure, or the dash that stands for an absent one.

import { find, make, setText } from "./dom.js";
import { format } from "./format.js";

/** @import { Cell, Column } from "./model.js" */

/** @param {Cell} cell @returns {boolean} */
export function isEstimate(cell) {
  return "coverage" in cell && cell.coverage < 0.995;
}

/** A phone has no tooltips, so a dash is a button that shows its reason at the foot of the window.
 * @param {string} text */
function explain(text) {
  setText(find("#explanation span"), text);
  find("#explanation").hidden = false;
  find("#explanation button").onclick = () => (find("#explanation").hidden = true);
}

/** @param {HTMLElement} element @param {Cell} cell @param {Column} column */
export function drawCell(element, cell, column) {
  if ("value" in cell) {
    setText(element, format(cell.value, column.percent) + (isEstimate(cell) ? "*" : ""));
    element.title = isEstimate(cell)
      ? `Estimated from ${format(cell.coverage, true)} of the time.`
      : "";
    return;
  }
  const dash = element.querySelector("button") ?? make("button", { className: "dash" }, "–");
  dash.title = cell.reason;
  dash.ariaLabel = `No value. ${cell.reason}`;
  dash.onclick = () => explain(`${column.title} has no value. ${cell.reason}`);
  element.title = "";
  if (dash.parentNode === null) element.replaceChildren(dash);
}
