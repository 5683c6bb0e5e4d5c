// Keeps a table readable when it is longer or wider than the window.

import { make } from "./dom.js";

export class TableFrame {
  #scroller = make("div", { className: "scroller", onscroll: () => this.#shadeEdge() });
  #hint = make("p", { className: "note sideways" }, "Scroll sideways for more columns →");
  #table;

  element = make("div", { className: "frame" }, this.#hint, this.#scroller);

  /** @param {HTMLTableElement} table */
  constructor(table) {
    this.#table = table;
    this.#scroller.append(table);
    // The browser leaves an element where it is if a part of it is in view.
    table.onkeyup = ({ key }) => {
      if (key === "Tab")
        document.activeElement?.scrollIntoView({ block: "nearest", inline: "nearest" });
    };
  }

  /**
   * Keeps the headings in view, `top` pixels below the top of the window. A table that is too wide
   * scrolls sideways. Sticky positions then refer to the scroller and not to the window.
   * @param {number} top
   */
  pinHeadings(top) {
    const head = this.#table.rows[0];
    const isWide = this.#table.offsetWidth > this.#scroller.clientWidth;
    this.element.classList.toggle("wide", isWide);
    const offset = isWide ? Math.max(0, top - this.#scroller.getBoundingClientRect().top) : top;
    head.style.setProperty("--top", `${offset}px`);
    // What takes the focus must not come to lie under the pinned names or headings.
    this.#scroller.style.scrollPaddingLeft = `${head.cells[0]?.offsetWidth ?? 0}px`;
    this.#table.style.setProperty("--heading-height", `${head.offsetHeight}px`);
    this.#shadeEdge();
  }

  #shadeEdge() {
    const { scrollLeft, scrollWidth, clientWidth } = this.#scroller;
    // On a zoomed page, the scrolling can end a fraction of a pixel short.
    this.element.classList.toggle("continues", scrollWidth - clientWidth - scrollLeft > 1);
  }
}
