// Numbers and times as the page shows them.

const PREFIXES = ["p", "n", "µ", "m", "", "k", "M", "G", "T", "P"];

/** Three digits, with an SI prefix. @param {number} value @returns {string} */
function withPrefix(value) {
  // Rounding comes before the choice of prefix, so that 999,700 is 1M and not 1000k.
  const rounded = Number(value.toPrecision(3));
  const size = Math.abs(rounded);
  // The prefix m is not used, since "4.7m" in a column of seconds would read as minutes.
  if (size === 0 || (size >= 0.001 && size < 1000)) return String(rounded);
  const step = Math.floor(Number(size.toExponential().split("e")[1]) / 3);
  const prefix = PREFIXES[step + PREFIXES.indexOf("")];
  if (prefix === undefined) return rounded.toExponential();
  return Number((rounded / 1000 ** step).toPrecision(3)) + prefix;
}

/** @param {number} value @param {boolean} isPercent @returns {string} */
export function format(value, isPercent) {
  if (!isPercent) return withPrefix(value);
  // One dropped packet in a million must not look like none.
  if (value > 0 && value < 0.0005) return "<0.1%";
  return `${(Math.round(1000 * value) / 10).toFixed(1)}%`;
}

/** @param {number} seconds @returns {string} */
export function duration(seconds) {
  if (seconds >= 7200) return `${Math.round(seconds / 3600)} h`;
  if (seconds >= 120) return `${Math.round(seconds / 60)} min`;
  return `${seconds < 1 ? Number(seconds.toPrecision(1)) : Math.round(seconds)} s`;
}

/** With its date unless it is today. @param {Date} time @returns {string} */
export function clockTime(time) {
  const isToday = time.toDateString() === new Date().toDateString();
  return isToday ? time.toLocaleTimeString() : time.toLocaleString();
}

/** @param {number} count @param {string} noun @returns {string} */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
}
