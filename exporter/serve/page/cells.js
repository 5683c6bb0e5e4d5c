// One figure, or the dash that stands for an absent one.

import { handFocusTo, make, setText } from "./dom.js";
import { setExplanation } from "./explanation.js";
import { cellOf } from "./model.js";
import { format } from "./format.js";

/** @import { Cell, Column, Figure, Row } from "./model.js" */

/** @param {Cell} cell @returns {boolean} */
function isEstimate(cell) {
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

/** @param {Figure} figure @param {string} text @returns {string} */
function explanationOf(figure, text) {
  // Long names are cut short in their cell.
  if (figure.culprits) return text.replaceAll("\n", ", ");
  return isEstimate(figure) ? `Estimated from ${format(figure.coverage, true)} of the time.` : "";
}

/** @param {HTMLElement} element @param {Row} row @param {Column} column */
export function drawCell(element, row, column) {
  const cell = cellOf(row, column);
  const subject = `${column.title} of ${row.text}`;
  element.classList.toggle("estimate", isEstimate(cell) && column.kind !== "culprits");
  if ("value" in cell) {
    if (element.querySelector(".dash") === document.activeElement) handFocusTo(element);
    const text = textOf(cell, column);
    setText(element, text);
    element.classList.toggle("words", ["culprits", "verdict"].includes(column.kind));
    setExplanation(element, `${subject}:`, explanationOf(cell, text));
    if (cell.culprits) element.tabIndex = 0;
    return;
  }
  const dash = element.querySelector("button") ?? make("button", { className: "dash" }, "–");
  dash.ariaLabel = `${subject} has no value.`;
  setExplanation(dash, dash.ariaLabel, cell.reason);
  setExplanation(element, "", "");
  if (dash.parentNode === null) element.replaceChildren(dash);
}
