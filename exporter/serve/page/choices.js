// Keeps what the user has chosen for a target across a reload. It is stored in the tab's history
// entry, so two tabs do not disturb each other, and a browser that blocks storage keeps it too.

/**
 * @typedef {{filter?: string, sortKey?: string, isAscending?: boolean, asTable?: boolean,
 *   mappedKey?: string}} Chosen The keys are those of columns.
 */

export class Choices {
  #target;

  /** @param {string} target */
  constructor(target) {
    this.#target = `target ${target}`;
    /** @type {Readonly<Chosen>} */
    this.now = history.state?.[this.#target] ?? {};
  }

  /** @param {Chosen} changes */
  change(changes) {
    this.now = { ...this.now, ...changes };
    history.replaceState({ ...history.state, [this.#target]: this.now }, "");
  }
}
