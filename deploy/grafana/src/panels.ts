// Graphs, and what they share with tables. There are no heat maps or state timelines: with an empty
// reply, Grafana 12.1 shows a JavaScript error in the first, and ignores noValue in both.

import * as common from "@grafana/grafana-foundation-sdk/common";
import * as prometheus from "@grafana/grafana-foundation-sdk/prometheus";
import type * as table from "@grafana/grafana-foundation-sdk/table";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";
import { DATASOURCE } from "./board.js";
import { type Name, hostLinks } from "./links.js";

// Grafana takes a query's least step for the scrape interval, and makes $__rate_interval at least
// four times as long. The panel's own least interval alone would give only 75 s.
const SLOWEST_SCRAPE = "1m";

export interface Texts {
  title: string;
  /** What the figure is. */
  help: string;
  /** What a bad value looks like, and what it means. */
  bad: string;
  /** What the panel says while it is empty. */
  empty: string;
  span?: number;
}

export interface Graph extends Texts {
  unit: string;
  /** PromQL, by the legend of its series. */
  queries: Record<string, string>;
  /** The dashboards that a series of the first query links to, for its host. */
  opens?: Name[];
}

export function needs(bundle: string, target: string): string {
  return `Needs the bundle ${bundle} on a target with ${target}. If you have that, see "Bundles that do not count".`;
}

export const NEEDS_LICENSE = "Needs the bundle core-power, and a CPU from Skylake-SP to Ice Lake.";

export function refIdOf(index: number): string {
  return String.fromCharCode(65 + index);
}

export function query(expression: string, index: number): prometheus.DataqueryBuilder {
  return new prometheus.DataqueryBuilder()
    .refId(refIdOf(index))
    .expr(expression)
    .interval(SLOWEST_SCRAPE);
}

export function describe<Builder extends timeseries.PanelBuilder | table.PanelBuilder>(
  builder: Builder,
  panel: Texts,
): Builder {
  builder
    .title(panel.title)
    .description(`${panel.help}\n\n**A bad sign:** ${panel.bad}`)
    .datasource(DATASOURCE)
    .interval(SLOWEST_SCRAPE)
    .noValue(panel.empty)
    .span(panel.span ?? 12)
    .height(8);
  return builder;
}

export function lines(panel: Graph): timeseries.PanelBuilder {
  const builder = describe(new timeseries.PanelBuilder(), panel)
    .targets(
      Object.entries(panel.queries).map(([legend, expression], index) =>
        query(expression, index)
          .legendFormat(legend || "__auto")
          .range(),
      ),
    )
    .unit(panel.unit)
    .min(0)
    // An empty panel reads noValue from the defaults. A tooltip reads it from each series, and
    // would print it for every gap. An override without a value takes it off the series.
    .overrideByFieldType("number", [{ id: "noValue" }])
    .showPoints(common.VisibilityMode.Auto)
    .tooltip(
      new common.VizTooltipOptionsBuilder()
        .mode(common.TooltipDisplayMode.Multi)
        .sort(common.SortOrder.Descending),
    )
    .legend(
      new common.VizLegendOptionsBuilder()
        .showLegend(true)
        .displayMode(common.LegendDisplayMode.List)
        .placement(common.LegendPlacement.Bottom),
    );
  if (panel.opens) {
    builder.overrideByQuery("A", [{ id: "links", value: hostLinks("series", panel.opens) }]);
  }
  if (Object.keys(panel.queries).some((legend) => !legend || legend.includes("{{cgroup}}"))) {
    // A cgroup's path can have 200 characters, of which the last part tells most.
    builder.withTransformation({
      id: "renameByRegex",
      options: { regex: '(.*?)[^\\s"]{20,}/(.*)', renamePattern: "$1…/$2" },
    });
  }
  return builder;
}

/** Lines, each beside a dashed one for the same figure as long ago as the variable `earlier` says. */
export function withEarlier(
  panel: Omit<Graph, "queries">,
  legend: string,
  expression: (offset: string) => string,
): timeseries.PanelBuilder {
  const queries = { [legend]: expression(""), [`${legend}, $earlier ago`]: expression("$earlier") };
  return lines({ ...panel, queries }).overrideByQuery("B", [
    { id: "custom.lineStyle", value: { fill: "dash", dash: [10, 10] } },
  ]);
}

/** Shares that sum to 1. */
export function stack(panel: Omit<Graph, "unit">): timeseries.PanelBuilder {
  return lines({ ...panel, unit: "percentunit" })
    .max(1)
    .fillOpacity(60)
    .stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal));
}
