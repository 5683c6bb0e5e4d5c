// PromQL that several dashboards share. A ratio is always one of summed rates.

// "All" is `.*`, which also matches a series that has no such label.
export const FLEET = 'cluster=~"$cluster", job=~"$job"';
// Grafana escapes a value for a regular expression only if its variable can have several values.
export const ONE_HOST = `${FLEET}, instance="$instance"`;
export const HOSTS = `${FLEET}, instance=~"$instance"`;

/** Two clusters may each have a host of the same name. */
export const HOST = "cluster, instance";

// A wider pattern would take in a user's counter of a like name. `rate` drops the names, and then
// fails on two series with the same labels.
export const SCOPES = "(cpu|thread|process|cgroup|uncore|region)";

/** Two shipped bundles have each of these, and a target may count both. */
const IN_TWO_BUNDLES = /_(l3_misses|cache_base_instructions)_total$/;

/** With `offset`, such as "1d", it is the rate of so long ago. */
export function rate(name: string, filter: string, offset: string = ""): string {
  const selector = /^\w+$/.test(name) ? `${name}{${filter}}` : `{__name__=~"${name}", ${filter}}`;
  const rates = `rate(${selector}[$__rate_interval]${offset && ` offset ${offset}`})`;
  return IN_TWO_BUNDLES.test(name) ? `max without (bundle) (${rates})` : rates;
}

export function sum(by: string, name: string, filter: string, offset: string = ""): string {
  return `sum by (${by}) (${rate(name, filter, offset)})`;
}

/** Absent, and not infinite, where the divisor is zero. */
export function ratio(
  by: string,
  above: string,
  below: string,
  filter: string,
  offset: string = "",
): string {
  return `${sum(by, above, filter, offset)} / (${sum(by, below, filter, offset)} > 0)`;
}

export function ipc(by: string, filter: string): string {
  return ratio(by, "pmu_cpu_instructions_total", "pmu_cpu_cycles_total", filter);
}

/** License events count for a whole core, so SMT siblings report the same cycles. */
function licenseCycles(by: string, level: number, filter: string): string {
  const byCpu = rate(`pmu_cpu_license${level}_cycles_total`, filter);
  const placed = (on: string, info: string): string =>
    `${byCpu} * on (${on}) group_left (socket, core) pmu_cpu_info{${info}}`;
  // If `cluster` is one of a target's own labels, the counters have it and pmu_cpu_info does not.
  const either = `${placed(`job, ${HOST}, cpu`, FLEET)} or ${placed("job, instance, cpu", 'cluster=""')}`;
  return `sum by (${by}) (max by (job, ${HOST}, socket, core) (${either}))`;
}

export function licenseShare(by: string, level: number, filter: string): string {
  const all = [0, 1, 2].map((each) => licenseCycles(by, each, filter)).join(" + ");
  return `${licenseCycles(by, level, filter)} / (${all} > 0)`;
}

/** The share of its time for which a bundle had the counters. */
export function coverage(by: string, filter: string): string {
  const seconds = (kind: string): string => `pmu_${SCOPES}_${kind}_seconds_total`;
  return ratio(by, seconds("running"), seconds("enabled"), filter);
}

// A plain topk chooses anew at each step, and so draws more series than it promises, with gaps.
// `@ end()` gives one value for the whole range, and so one choice.
function overRange(reduce: "avg" | "sum", expression: string): string {
  return `${reduce}_over_time((${expression})[$__range:$__interval] @ end())`;
}

/** The series that did most over the range. One that lived only briefly counts for little. */
export function busiest(rates: string, count: number): string {
  return `topk(${count}, ${overRange("sum", rates)})`;
}

/** The series with the highest mean over the range. */
export function highest(expression: string, count: number): string {
  return `topk(${count}, ${overRange("avg", expression)})`;
}

export function most(rates: string, count: number = 10): string {
  return `(${rates}) and ${busiest(rates, count)}`;
}

export function top(expression: string, count: number = 10): string {
  return `(${expression}) and ${highest(expression, count)}`;
}

/** With `among`, only the series that it has can be chosen. */
export function bottom(expression: string, count: number = 10, among: string = ""): string {
  const means = overRange("avg", expression) + (among && ` and ${among}`);
  return `(${expression}) and bottomk(${count}, ${means})`;
}
