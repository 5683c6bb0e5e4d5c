// Stands in for Grafana's Prometheus data source, most of which is in Go: it asks a panel's queries,
// and gives the replies the shape of that data source's frames.

import type { DataFrame } from "@grafana/data";
import type { Panel, Target } from "./dashboards.js";
import { data } from "./grafana.js";
import { END, type Labels, RANGE } from "./history.js";
import { ask } from "./prometheus.js";
import { type Variables, inQuery } from "./variables.js";

type Point = [seconds: number, value: string];

interface Result {
  metric: Labels;
  value: Point;
  values: Point[];
}

const DEFAULT_SCRAPE_INTERVAL = "15s";

/** In seconds, for a range so short that the least intervals decide. */
export function intervalsOf(panel: Panel, target: Target): { step: number; rate: number } {
  const seconds = data.rangeUtil.intervalToSeconds;
  const interval = seconds(panel.interval ?? DEFAULT_SCRAPE_INTERVAL);
  const scrape = seconds(target.interval ?? DEFAULT_SCRAPE_INTERVAL);
  return { step: Math.max(interval, scrape), rate: Math.max(interval + scrape, 4 * scrape) };
}

async function resultsOf(panel: Panel, target: Target, variables: Variables): Promise<Result[]> {
  const { step, rate } = intervalsOf(panel, target);
  const query = inQuery(target.expr, variables)
    .replaceAll("$__rate_interval", `${rate}s`)
    .replaceAll("$__interval", `${step}s`)
    .replaceAll("$__range", `${RANGE}s`);
  const reply = target.instant
    ? ask<{ result: Result[] }>("query", { query, time: `${END}` })
    : ask<{ result: Result[] }>("query_range", {
        query,
        start: `${END - RANGE}`,
        end: `${END}`,
        step: `${step}`,
      });
  return (await reply).result;
}

function seriesFrame(target: Target, { metric, values }: Result, legend: string): DataFrame {
  const name = legend.replace(/\{\{(\w+)\}\}/g, (_, label: string) => metric[label] ?? "");
  return data.createDataFrame({
    refId: target.refId,
    fields: [
      { name: "Time", type: data.FieldType.time, values: values.map(([time]) => time * 1000) },
      {
        name: metric.__name__ ?? "Value",
        type: data.FieldType.number,
        labels: metric,
        config: legend === "__auto" ? {} : { displayNameFromDS: name },
        values: values.map(([, value]) => Number(value)),
      },
    ],
  });
}

function tableFrame(target: Target, results: Result[], valueName: string): DataFrame {
  const labels = new Set(results.flatMap(({ metric }) => Object.keys(metric).sort()));
  return data.createDataFrame({
    refId: target.refId,
    fields: [
      { name: "Time", type: data.FieldType.time, values: results.map(() => END * 1000) },
      ...[...labels].map((name) => ({
        name,
        type: data.FieldType.string,
        values: results.map(({ metric }) => metric[name] ?? ""),
      })),
      {
        name: valueName,
        type: data.FieldType.number,
        values: results.map(({ value }) => Number(value[1])),
      },
    ],
  });
}

/** An empty reply is one frame without fields, unless it is one of a table's several queries. */
export async function framesOf(panel: Panel, variables: Variables): Promise<DataFrame[]> {
  const frames: DataFrame[] = [];
  const isAlone = panel.targets.length === 1;
  for (const target of panel.targets) {
    const results = await resultsOf(panel, target, variables);
    if (target.instant && (results.length || !isAlone)) {
      frames.push(tableFrame(target, results, isAlone ? "Value" : `Value #${target.refId}`));
    } else if (results.length) {
      const legend = inQuery(target.legendFormat ?? "__auto", variables);
      frames.push(...results.map((result) => seriesFrame(target, result, legend)));
    } else {
      frames.push({ refId: target.refId, fields: [], length: 0 });
    }
  }
  return frames;
}
