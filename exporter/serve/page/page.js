// Polls the daemon and keeps the page up to date.

import { figuresOf } from "./model.js";
import { HeatMap, InstanceTable, make } from "./views.js";

/** @typedef {import("./model.js").Status} Status */

const POLL_MILLISECONDS = 2000;

/** @param {string} selector @returns {HTMLElement} */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** By scope and name. @type {Map<string, {view: HeatMap | InstanceTable, section: HTMLElement}>} */
const sections = new Map();
let bundleRows = "";

/** @param {Status} status */
function showBundles(status) {
  const rows = status.targets.flatMap((target) => {
    const lines = target.bundles.map((bundle) => [
      target.name,
      bundle.name,
      bundle.status,
      bundle.message || bundle.description,
      bundle.status === "ok" ? "good" : bundle.up || bundle.status === "stopped" ? "warn" : "bad",
    ]);
    const source = target.packet_source;
    return source
      ? [
          ...lines,
          [
            target.name,
            "packet source",
            source.up ? "up" : "down",
            source.message,
            source.up ? "good" : "bad",
          ],
        ]
      : lines;
  });
  // Left alone while it is the same, so that a fix can be selected and copied.
  if (bundleRows === (bundleRows = JSON.stringify(rows))) return;
  find("#bundles tbody").replaceChildren(
    ...rows.map(([target, bundle, state, text, className]) =>
      make(
        "tr",
        {},
        make("td", {}, target),
        make("td", {}, bundle),
        make("td", { className }, state),
        make("td", {}, text),
      ),
    ),
  );
}

/** @param {Status} status */
function showTargets(status) {
  const gone = new Set(sections.keys());
  for (const target of status.targets) {
    const key = `${target.scope} ${target.name}`;
    let known = sections.get(key);
    if (!known) {
      const view = target.scope === "cpu" ? new HeatMap() : new InstanceTable();
      known = {
        view,
        section: make(
          "section",
          {},
          make("h2", {}, target.name, make("small", {}, ` by ${target.scope}`)),
          view.element,
        ),
      };
      sections.set(key, known);
      find("#targets").append(known.section);
    }
    const figures = figuresOf(target);
    known.section.hidden = figures.rows.length === 0;
    known.view.update(figures, status.host);
    gone.delete(key);
  }
  for (const key of gone) {
    sections.get(key)?.section.remove();
    sections.delete(key);
  }
}

/** @returns {Promise<void>} */
async function refresh() {
  let fault = "";
  try {
    const reply = await fetch("api/v1/status", { signal: AbortSignal.timeout(20000) });
    if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
    /** @type {Status} */
    const status = await reply.json();
    const { host } = status;
    document.title = `${host.name} – pmu_exporter`;
    find("#host").textContent = [
      host.name,
      `${host.microarchitecture} (${host.cpu_id})`,
      `${host.cpus.length} CPUs`,
      host.has_pmu ? "" : "no hardware PMU",
      `ratios over ${status.window_seconds} s`,
      `version ${status.version}`,
    ]
      .filter(Boolean)
      .join(" · ");
    showBundles(status);
    showTargets(status);
  } catch (error) {
    fault = `The exporter does not answer (${error}). What is shown is out of date.`;
  }
  Object.assign(find("#fault"), { textContent: fault, hidden: fault === "" });
  find("main").classList.toggle("stale", fault !== "");
}

// Each poll can interrupt the watched CPUs, so a tab that nobody looks at does not ask.
async function poll() {
  if (!document.hidden && /** @type {HTMLInputElement} */ (find("#live")).checked) await refresh();
  setTimeout(poll, POLL_MILLISECONDS);
}

await refresh();
setTimeout(poll, POLL_MILLISECONDS);
