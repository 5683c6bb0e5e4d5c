// What an instance is called on the page.

/** @import { Labels, Target } from "./status.js" */

/**
 * `parts` are shown one after another, each kept apart so that a right-to-left name cannot swap
 * with its neighbour. `detail` is a second line. Only a cgroup has a `path`.
 * @typedef {{parts: string[], detail: string, path?: string}} Name
 */

/** @param {Labels} labels @returns {string} */
function infoKey(labels) {
  return labels.cgroup ?? `${labels.unit} ${labels.cpu}`;
}

/** @param {string} path @param {Labels} info @returns {Name} */
function nameOfCgroup(path, info) {
  const pod = [info.namespace, info.pod, info.container].filter(Boolean).join("/");
  const name = info.vm || pod || info.unit;
  return { parts: [name || path], detail: name ? path : "", path };
}

/** @param {Labels} labels @param {Labels} info @returns {Name} */
function nameOfUnit(labels, info) {
  if (labels.unit === undefined) return { parts: [`socket ${labels.socket}`], detail: "" };
  const wiring = [info.pci_bus, info.interfaces || info.nics, info.peer && `to ${info.peer}`];
  return {
    parts: [`${labels.unit} on CPU ${labels.cpu}`],
    detail: wiring.filter(Boolean).join(" · "),
  };
}

/** @param {Labels} labels @returns {Name} */
function nameOfTask(labels) {
  const { process, thread, tid, code_region: region, ...captured } = labels;
  const parts = thread === undefined ? [process] : [process, "/", thread];
  if (tid !== undefined) parts.push(" ", tid);
  for (const [name, value] of Object.entries(captured)) parts.push(` ${name}=`, value);
  if (region !== undefined) parts.push(" › ", region);
  return { parts, detail: "" };
}

/**
 * Every pod's path has "kube" and a long hexadecimal ID in it, and most of it is folded away. So
 * only a word that starts with a slash is sought in a path, and it may match anywhere there.
 * @param {Name} name @param {string} word In lower case. @returns {boolean}
 */
export function matchesWord({ parts, detail, path }, word) {
  /** @type {(text: string, sought: string) => boolean} */
  const has = (text, sought) => text.toLowerCase().includes(sought);
  if (has(parts.join(""), word)) return true;
  if (path === undefined) return has(detail, word);
  return word.startsWith("/") && has(path, word.slice(1));
}

/** @param {Target} target @returns {(labels: Labels) => Name} */
export function namerOf(target) {
  const infos = new Map(target.infos.map((info) => [infoKey(info), info]));
  return (labels) => {
    if (Object.keys(labels).length === 0) return { parts: ["(whole target)"], detail: "" };
    if (target.scope === "cpu") return { parts: [`CPU ${labels.cpu}`], detail: "" };
    const info = infos.get(infoKey(labels)) ?? {};
    if (target.scope === "cgroup") return nameOfCgroup(labels.cgroup, info);
    return target.scope === "uncore" ? nameOfUnit(labels, info) : nameOfTask(labels);
  };
}
