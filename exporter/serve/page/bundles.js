// The table of bundles and packet sources, with the status of each.

import { find, make, setText, syncChildren } from "./dom.js";

/** @import { Bundle, Status, Target } from "./status.js" */

/** @typedef {{key: string, texts: string[], tone: "good" | "warn" | "bad"}} StatusLine */

/** @param {Target} target @param {Bundle} bundle @returns {StatusLine} */
function lineOfBundle(target, bundle) {
  const { counting, missing } = bundle.instances;
  const isStopped = bundle.status === "stopped";
  const instances = [
    counting > 0 && `${counting} counting`,
    missing > 0 && !isStopped && `${missing} missing`,
  ];
  const isExpected = bundle.up || isStopped;
  return {
    key: JSON.stringify([target.name, bundle.name]),
    texts: [
      target.name,
      bundle.name,
      bundle.status,
      instances.filter(Boolean).join(", "),
      bundle.message || bundle.description,
    ],
    tone: bundle.status === "ok" ? "good" : isExpected ? "warn" : "bad",
  };
}

/** @param {Target} target @returns {StatusLine[]} */
function linesOf(target) {
  const lines = target.bundles.map((bundle) => lineOfBundle(target, bundle));
  const source = target.packet_source;
  if (!source) return lines;
  lines.push({
    key: JSON.stringify([target.name]),
    texts: [target.name, "packet source", source.up ? "up" : "down", "", source.message],
    tone: !source.up ? "bad" : source.message ? "warn" : "good",
  });
  return lines;
}

/** @param {Status} status */
export function showBundles(status) {
  syncChildren(
    find("#bundles tbody"),
    status.targets.flatMap(linesOf),
    ({ texts }) => make("tr", {}, ...texts.map(() => make("td", {}))),
    (row, { texts, tone }) => {
      texts.forEach((text, i) => setText(row.cells[i], text));
      row.className = `${tone}-status`;
    },
  );
}
