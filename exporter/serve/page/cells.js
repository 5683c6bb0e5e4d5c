// One figure, or the dash that stands for an absent one.

import { find, handFocusTo, make, setText } from "./dom.js";
import { cellOf } from "./model.js";
import { format } from "./format.js";

/** @import { Cell, Column, Figure, Row } from "./model.js" */

/** @param {Cell} cell @returns {boolean} */
export function isEstimate(cell) {
  return "coverage" in cell && cell.coverage < 0.995;
}

/** @param {Figure} figure @param {Column} column @returns {string} */
function textOf(figure, column) {
  if (figure.text) return figure.text;
  if (!figure.culprits)
    return format(figure.value, column.percent) + (isEstimate(figure) ? "*" : "");
  // Each name is isolated, so that one in a right-to-left script cannot swap with its share.
  const named = figure.culprits.map(
    ({ name, share }) => `\u2068${name}\u2069 ${Math.round(100 * (share ?? 0))}%`,
  );
  return named.join("\n") || "none";
}

/** A phone has no tooltips, so a dash is a button that shows its reason at the foot of the window.
 * This is the dash whose reason is there now. @type {?HTMLButtonElement} */
let explained = null;

/** @param {?HTMLButtonElement} dash */
function explain(dash) {
  explained = dash;
  setText(find("#explanation span"), dash?.ariaLabel ?? "");
  find("#explanation").hidden = dash === null;
}

/** To be called after each refresh, which may have changed the reason or removed the dash. */
export function updateExplanation() {
  explain(explained?.isConnected ? explained : null);
}

find("#explanation button").onclick = () => explain(null);
addEventListener("keydown", (event) => event.key === "Escape" && explain(null));

/** @param {HTMLElement} element @param {Row} row @param {Column} column */
export function drawCell(element, row, column) {
  const cell = cellOf(row, column);
  if ("value" in cell) {
    if (element.querySelector(".dash") === document.activeElement) handFocusTo(element);
    setText(element, textOf(cell, column));
    element.classList.toggle("words", ["culprits", "verdict"].includes(column.kind));
    element.title = isEstimate(cell)
      ? `Estimated from ${format(cell.coverage, true)} of the time.`
      : "";
    return;
  }
  const dash = element.querySelector("button") ?? make("button", { className: "dash" }, "–");
  dash.title = cell.reason;
  dash.ariaLabel = `${column.title} of ${row.text} has no value. ${cell.reason}`;
  dash.onclick = () => explain(dash);
  element.title = "";
  if (dash.parentNode === null) element.replaceChildren(dash);
}
