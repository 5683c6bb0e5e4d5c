// PromQL that several dashboards share. A ratio is always one of summed rates.

export const ONE_HOST = 'instance="$instance"';
export const HOSTS = 'instance=~"$instance"';

/** With `offset`, such as "1d", it is the rate of so long ago. */
export function rate(name: string, filter: string, offset: string = ""): string {
  const selector = /^\w+$/.test(name) ? `${name}{${filter}}` : `{__name__=~"${name}", ${filter}}`;
  return `rate(${selector}[$__rate_interval]${offset && ` offset ${offset}`})`;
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

/** License events count for a whole core, so SMT siblings report the same cycles. */
function licenseCycles(by: string, level: number, filter: string): string {
  const byCpu = rate(`pmu_cpu_license${level}_cycles_total`, filter);
  const placed = `${byCpu} * on (job, instance, cpu) group_left (socket, core) pmu_cpu_info`;
  return `sum by (${by}) (max by (job, instance, socket, core) (${placed}))`;
}

export function licenseShare(by: string, level: number, filter: string): string {
  const all = [0, 1, 2].map((each) => licenseCycles(by, each, filter)).join(" + ");
  return `${licenseCycles(by, level, filter)} / (${all} > 0)`;
}

/** The share of its time for which a bundle had the counters. */
export function coverage(by: string, filter: string): string {
  return ratio(by, "pmu_.+_running_seconds_total", "pmu_.+_enabled_seconds_total", filter);
}

export function top(expression: string, count: number = 15): string {
  return `topk(${count}, ${expression})`;
}
