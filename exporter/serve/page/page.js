// Polls the exporter, and keeps the page up to date or says that it is not.

import { showBundles } from "./bundles.js";
import { find, setText, showText, syncChildren } from "./dom.js";
import { updateExplanation } from "./explanation.js";
import { clockTime, counted } from "./format.js";
import { TargetSection } from "./target_section.js";

/** @import { Status } from "./status.js" */

const POLL_MILLISECONDS = 2000;
const LATE_MILLISECONDS = 2 * POLL_MILLISECONDS;
const GIVE_UP_MILLISECONDS = 20000;

const live = /** @type {HTMLInputElement} */ (find("#live"));
/** @type {WeakMap<Element, TargetSection>} */
const sections = new WeakMap();
/** @type {?Date} */
let answeredAt = null;
/** When the present run of refreshes began, in milliseconds since 1970. */
let watchedSince = 0;
let isAsking = false;
/** Why the last request gave no figures, or is late. Only an answer clears it. */
let fault = "";

/** @param {Status} status */
function showHost({ host, version }) {
  document.title = `${host.name} – pmu_exporter`;
  const facts = [
    host.name,
    `${host.microarchitecture} (${host.cpu_id})`,
    counted(host.cpus.length, "CPU"),
    host.has_pmu ? "" : "no hardware PMU",
    `version ${version}`,
  ];
  setText(find("#host"), facts.filter(Boolean).join(" · "));
}

/** @param {Status["last_reload"]} reload */
function showReload({ successful, time, error }) {
  const refusal =
    `The reload at ${clockTime(new Date(1000 * time))} was refused, ` +
    "so the old files stay in force. The fault is at the top of this page.";
  showText(find("#refused"), successful ? "" : refusal);
  showText(find("#reload-error"), error);
}

/** @param {Status} status */
function showTargets(status) {
  syncChildren(
    find("#targets"),
    status.targets.map((target) => ({ key: `${target.scope} ${target.name}`, target })),
    ({ target }) => {
      const section = new TargetSection(target);
      sections.set(section.element, section);
      return section.element;
    },
    (element, { target }) =>
      sections.get(element)?.update(target, status, (Date.now() - watchedSince) / 1000),
  );
}

function pinHeadings() {
  const top = find("#banners").offsetHeight;
  document.documentElement.style.scrollPaddingTop = `${top}px`;
  for (const element of find("#targets").children)
    sections.get(element)?.table.frame.pinHeadings(top);
}

/** @returns {boolean} */
function hasMissedRefreshes() {
  return Date.now() - Number(answeredAt) > LATE_MILLISECONDS;
}

function showFreshness() {
  const age = answeredAt ? `The figures are from ${clockTime(answeredAt)}.` : "";
  const isWaiting = answeredAt !== null && hasMissedRefreshes() && !fault;
  const pause = live.checked ? isWaiting && "Asking for new figures." : "Live is off.";
  setText(find("#updated"), answeredAt ? `Updated ${clockTime(answeredAt)}` : "");
  showText(find("#paused"), pause ? `${pause} ${age}` : "");
  showText(find("#fault"), fault && live.checked ? `${fault} ${age}` : "");
  find("main").classList.toggle("old", Boolean(pause || fault));
  pinHeadings();
}

/** @param {string} text */
function noteFault(text) {
  fault = text;
  showFreshness();
}

/** @returns {Promise<Status | string>} The status, or in plain words why there is none. */
async function ask() {
  const silence = "The exporter does not answer. It may be stopped, stuck or overloaded.";
  const timer = setTimeout(() => noteFault(silence), LATE_MILLISECONDS);
  const signal = AbortSignal.timeout(GIVE_UP_MILLISECONDS);
  try {
    // A page that was opened with a password in its address may not fetch a relative one.
    const reply = await fetch(new URL("api/v1/status", location.origin + location.pathname), {
      signal,
    });
    if (reply.ok) return await reply.json();
    const isText = reply.headers.get("Content-Type")?.startsWith("text/plain");
    const detail = isText ? `: ${(await reply.text()).trim().replace(/\.$/, "")}` : "";
    return `The request for new figures failed with HTTP ${reply.status}${detail}.`;
  } catch {
    return signal.aborted ? silence : "The exporter cannot be reached. It may have ended.";
  } finally {
    clearTimeout(timer);
  }
}

/** Each poll can interrupt the watched CPUs, so a tab that nobody looks at does not ask.
 * @returns {Promise<void>} */
async function refresh() {
  if (isAsking || document.hidden || !live.checked) return;
  isAsking = true;
  showFreshness();
  const status = await ask();
  isAsking = false;
  if (typeof status === "string") return noteFault(status);
  if (hasMissedRefreshes()) watchedSince = Date.now();
  answeredAt = new Date();
  showHost(status);
  showReload(status.last_reload);
  showBundles(status);
  showTargets(status);
  updateExplanation();
  noteFault("");
}

live.onchange = () => {
  showFreshness();
  refresh();
};
addEventListener("scroll", pinHeadings);
addEventListener("resize", pinHeadings);
addEventListener("change", pinHeadings);
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, POLL_MILLISECONDS);
refresh();
