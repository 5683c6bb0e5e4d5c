// Changes the page in place. A node that is replaced or moved loses the user's selection and focus,
// so these helpers touch only what differs. Users' names only ever become text nodes.

/** @param {string} selector @returns {HTMLElement} */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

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

/** @param {Element} element @param {string} text */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Hides the element if the text is empty. @param {HTMLElement} element @param {string} text */
export function showText(element, text) {
  setText(element, text);
  element.hidden = text === "";
}

/** @type {WeakMap<Element, string>} */
const childKeys = new WeakMap();

/**
 * Gives `parent` one child for each item, in order. A child stays for as long as its key does.
 * @template {{key: string}} Item
 * @template {Element} Child
 * @param {Element} parent @param {Item[]} items
 * @param {(item: Item) => Child} create @param {(child: Child, item: Item) => void} [update]
 */
export function syncChildren(parent, items, create, update) {
  const wanted = new Set(items.map((item) => item.key));
  /** @type {Map<string, Child>} */
  const kept = new Map();
  for (const child of [...parent.children]) {
    const key = childKeys.get(child) ?? "";
    if (wanted.has(key)) kept.set(key, /** @type {Child} */ (child));
    else child.remove();
  }
  let next = parent.firstElementChild;
  for (const item of items) {
    const child = kept.get(item.key) ?? create(item);
    childKeys.set(child, item.key);
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
    update?.(child, item);
  }
}

/** Takes over the focus from a part that goes, so that the keyboard keeps its place.
 * @param {HTMLElement | undefined} element */
export function handFocusTo(element) {
  if (element && element.tabIndex < 0) element.tabIndex = -1;
  element?.focus({ preventScroll: true });
}

/** Whether the user has selected text there, or has reached a part of it by keyboard.
 * @param {Element} element @returns {boolean} */
export function isInUse(element) {
  const selection = getSelection();
  const isSelected = !!selection && !selection.isCollapsed && selection.containsNode(element, true);
  return isSelected || element.querySelector(":focus-visible") !== null;
}
