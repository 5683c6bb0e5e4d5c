// Neither a finger nor a keyboard can bring up a tooltip. So whatever has one also shows it at the
// foot of the window, when it is tapped or reached by keyboard.

import { find, handFocusTo, setText } from "./dom.js";

const bar = find("#explanation");
/** The element whose explanation is in the bar now. @type {?HTMLElement} */
let explained = null;

/** The bar can be far from the element, so it starts with `lead`, which says what it is about.
 * @param {HTMLElement} element @param {string} lead @param {string} text Empty for none. */
export function setExplanation(element, lead, text) {
  element.title = text;
  element.dataset.explanation = text && `${lead} ${text}`;
}

/** @param {?HTMLElement} element */
function explain(element) {
  const text = element?.dataset.explanation ?? "";
  explained = text ? element : null;
  setText(bar.children[0], text);
  bar.hidden = text === "";
}

/** To be called after each refresh, which may have changed the text or removed its element. */
export function updateExplanation() {
  explain(explained?.isConnected ? explained : null);
}

/** @param {Event} event */
function follow({ type, target }) {
  if (!(target instanceof Element) || bar.contains(target)) return;
  // A pointer must wait for its click, since the bar could appear under it and take that click.
  if (type === "click" || target.matches(":focus-visible"))
    explain(target.closest("[data-explanation]"));
}

function close() {
  if (bar.contains(document.activeElement)) handFocusTo(explained ?? undefined);
  explain(null);
}

addEventListener("click", follow);
addEventListener("focusin", follow);
addEventListener("keydown", (event) => event.key === "Escape" && close());
find("#explanation button").onclick = close;
