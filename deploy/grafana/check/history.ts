// A quarter of an hour of a small fleet, made from the series that the exporter gave.

import { readFileSync } from "node:fs";

export type Labels = Record<string, string>;

interface Series {
  name: string;
  labels: Labels;
  value: number;
  /** A counter's rise in a second. */
  rate?: number;
}

export interface Host {
  /** Its name in the file from tests/e2e/dashboards_test.cc. */
  kind: string;
  labels: { instance: string; cluster?: string };
  scrapeSeconds: number;
  /** From then on, its scrapes fail. */
  endsAt?: number;
}

// The times are in seconds. The dashboards show the last seven minutes, which is
// longer than Prometheus keeps returning a series that has ended.
export const END = Date.UTC(2026, 0, 1, 1) / 1000;
export const RANGE = 420;
const START = END - 900;

function host(kind: string, scrapeSeconds: number, instance: string, cluster?: string): Host {
  return { kind, scrapeSeconds, labels: cluster ? { instance, cluster } : { instance } };
}

/** Between them, each pair has data for every panel. The names need escaping in a pattern or URL. */
export const OFTEN = [
  host("skylake", 15, "a.test:10180", "east"),
  host("live", 15, "b.test:10180"),
];
export const SELDOM = [host("skylake", 60, "[::1]:10180"), host("live", 60, "c+d&e:10180")];
export const NAMESAKE = host("skylake", 60, "a.test:10180", "west");
export const GONE: Host = { ...host("default", 15, "gone:10180"), endsAt: END - 340 };

/** Machines without a PMU, by the configuration that each runs. */
export const VIRTUAL: Record<string, Host> = Object.fromEntries(
  ["default", "kernel-forwarding", "kubernetes", "kvm", "systemd", "vpp"].map((kind) => [
    kind,
    host(kind, 60, `${kind}.test:10180`),
  ]),
);

export const ALL_HOSTS = [...OFTEN, ...SELDOM, NAMESAKE, GONE, ...Object.values(VIRTUAL)];

// Each series swings by half around its value, out of step with the next. So the order of like
// series keeps changing, as it must to show a ranking that is made anew at each step.
function valueAt(series: Series, phase: number, seconds: number): number {
  const angle = seconds / 60 + phase;
  if (series.rate === undefined) {
    return /_per_second$|_own$/.test(series.name)
      ? series.value * (1 + Math.cos(angle) / 2)
      : series.value;
  }
  const swing = /_(enabled|used)_seconds_total$/.test(series.name) ? 0 : 30 * (1 + Math.sin(angle));
  return series.rate * (seconds + swing);
}

/** In the format that promtool backfills from. */
export function openMetrics(): string {
  const kinds = JSON.parse(readFileSync(process.argv[3], "utf8")) as Record<string, Series[]>;
  const lines: string[] = [];
  let phase = 0;
  for (const { kind, labels, scrapeSeconds, endsAt = Infinity } of ALL_HOSTS) {
    for (const series of [...kinds[kind], { name: "up", labels: {}, value: 1 }]) {
      const pairs = Object.entries({ ...series.labels, ...labels, job: "pmu" });
      const name = `${series.name}{${pairs.map(([key, value]) => `${key}=${JSON.stringify(value)}`)}}`;
      phase += 2;
      // Real scrapes are not in step with the queries.
      for (let time = START + 7; time <= END; time += scrapeSeconds) {
        if (time < endsAt) lines.push(`${name} ${valueAt(series, phase, time - START)} ${time}`);
        else if (series.name === "up") lines.push(`${name} 0 ${time}`);
      }
    }
  }
  return `${lines.join("\n")}\n# EOF\n`;
}
