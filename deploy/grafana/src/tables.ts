// Tables of the figures at the end of the time range.

import * as common from "@grafana/grafana-foundation-sdk/common";
import type * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as prometheus from "@grafana/grafana-foundation-sdk/prometheus";
import * as table from "@grafana/grafana-foundation-sdk/table";
import { type Name, hostLinks } from "./links.js";
import { type Texts, describe, query, refIdOf } from "./panels.js";
import { HOST } from "./queries.js";

export interface Column {
  title: string;
  unit: string;
  query: string;
  style?: dashboard.DynamicConfigValue[];
}

interface Table extends Texts {
  /** The titles of the first columns, by the label that each shows. */
  labels: Record<string, string>;
  /** The dashboards that a cell of the column Host links to. */
  opens?: Name[];
}

/** Colours a cell red from this value up. */
export function redFrom(value: number): dashboard.DynamicConfigValue[] {
  const steps = [
    { color: "text", value: null },
    { color: "red", value },
  ];
  return [
    { id: "thresholds", value: { mode: "absolute", steps } },
    { id: "custom.cellOptions", value: { type: "color-text" } },
  ];
}

function tableOf(panel: Table, queries: string[]): table.PanelBuilder {
  const builder = describe(new table.PanelBuilder(), panel)
    .targets(
      queries.map((expression, index) =>
        query(expression, index).instant().format(prometheus.PromQueryFormat.Table),
      ),
    )
    // Any other unit would format a name that looks like a number.
    .unit("string")
    .filterable(true)
    .minWidth(90)
    // Otherwise each empty cell would have the text that is meant for an empty table.
    .overrideByRegexp("/.*/", [{ id: "noValue", value: "–" }]);
  if (panel.opens) {
    builder.overrideByName("Host", [
      { id: "links", value: hostLinks("cell", panel.opens) },
      { id: "custom.minWidth", value: 180 },
    ]);
  }
  return builder;
}

/** Keeps these fields alone, in this order and under these titles. */
function arranged(titles: Record<string, string>): dashboard.DataTransformerConfig {
  const names = Object.keys(titles);
  return {
    id: "organize",
    options: {
      includeByName: Object.fromEntries(names.map((name) => [name, true])),
      indexByName: Object.fromEntries(names.map((name, index) => [name, index])),
      renameByName: titles,
    },
  };
}

/** A row for each set of labels, with a column for each query. It is sorted by the first of those. */
export function figures(panel: Table, columns: Column[]): table.PanelBuilder {
  const titles = columns.map(({ title }, index) => [`Value #${refIdOf(index)}`, title]);
  const builder = tableOf(
    panel,
    columns.map((column) => column.query),
  )
    .withTransformation({ id: "merge", options: {} })
    .withTransformation(arranged({ ...panel.labels, ...Object.fromEntries(titles) }))
    .sortBy([new common.TableSortByFieldStateBuilder().displayName(columns[0].title).desc(true)]);
  for (const { title, unit, style = [] } of columns) {
    builder.overrideByName(title, [{ id: "unit", value: unit }, ...style]);
  }
  return builder;
}

export function bundlesDown(filter: string, opens?: Name[], span: number = 24): table.PanelBuilder {
  const host: Record<string, string> = opens ? { instance: "Host", cluster: "Cluster" } : {};
  const labels = { ...host, target: "Target", bundle: "Bundle", status: "Status" };
  const panel: Table = {
    title: "Bundles that do not count",
    help: "Each bundle that counts nothing, or that misses some of its instances (`partial`). The status is the reason. `wrong_cpu` means that the CPU lacks the events. `no_pmu` means that there is no PMU, as in most virtual machines, or that BPF, tracefs or a dataplane's count is missing.",
    bad: "Any other status, and `no_pmu` on a bundle that needs no PMU. The host's status page and `pmu_exporter doctor` give the cause and the fix.",
    empty: "None: every bundle counts, or no exporter is scraped.",
    labels,
    opens,
    span,
  };
  return tableOf(panel, [
    `max by (${HOST}, target, bundle, status) (pmu_bundle_status{${filter}, status!~"ok|user_only"})`,
  ]).withTransformation(arranged(labels));
}
