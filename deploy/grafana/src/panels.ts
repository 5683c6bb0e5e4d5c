// The few kinds of panel that the dashboards are made of.

import * as common from "@grafana/grafana-foundation-sdk/common";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as heatmap from "@grafana/grafana-foundation-sdk/heatmap";
import * as prometheus from "@grafana/grafana-foundation-sdk/prometheus";
import * as table from "@grafana/grafana-foundation-sdk/table";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";

const DATASOURCE = { type: "prometheus", uid: "${datasource}" };

export interface Panel {
  title: string;
  /** How to read it. */
  help: string;
  unit: string;
  /** What it says while it is empty. */
  empty: string;
  /** PromQL, by the legend of its series. */
  queries: Record<string, string>;
  span?: number;
}

export function needs(bundle: string, target: string): string {
  return `Needs the bundle ${bundle} on a target with ${target}. If it is there, see "Bundles that do not count".`;
}

function targetsOf(panel: Panel): prometheus.DataqueryBuilder[] {
  return Object.entries(panel.queries).map(([legend, expression], index) =>
    new prometheus.DataqueryBuilder()
      .refId(String.fromCharCode(65 + index))
      .expr(expression)
      .legendFormat(legend || "__auto")
      .range(),
  );
}

function describe<
  Builder extends timeseries.PanelBuilder | heatmap.PanelBuilder | table.PanelBuilder,
>(builder: Builder, panel: Panel): Builder {
  builder
    .title(panel.title)
    .description(panel.help)
    .datasource(DATASOURCE)
    .unit(panel.unit)
    .noValue(panel.empty)
    .span(panel.span ?? 12)
    .height(9);
  return builder;
}

export function lines(panel: Panel): timeseries.PanelBuilder {
  return describe(new timeseries.PanelBuilder(), panel)
    .targets(targetsOf(panel))
    .min(0)
    .showPoints(common.VisibilityMode.Never)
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
}

/** The variable that withEarlier needs. */
export function earlierChoice(): dashboard.CustomVariableBuilder {
  return new dashboard.CustomVariableBuilder("earlier")
    .label("Compare with")
    .description("The dashed lines show the same figure so long ago.")
    .values("1d,1w")
    .current({ text: "1d", value: "1d" });
}

/** Lines, each beside a dashed one for the same a day or a week ago. */
export function withEarlier(
  panel: Omit<Panel, "queries">,
  legend: string,
  query: (offset: string) => string,
): timeseries.PanelBuilder {
  const queries = { [legend]: query(""), [`${legend}, $earlier ago`]: query("$earlier") };
  return lines({ ...panel, queries }).overrideByQuery("B", [
    { id: "custom.lineStyle", value: { fill: "dash", dash: [10, 10] } },
  ]);
}

export function stack(panel: Panel): timeseries.PanelBuilder {
  return lines(panel)
    .fillOpacity(60)
    .stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal));
}

/** One row for each series. */
export function heat(panel: Panel): heatmap.PanelBuilder {
  return describe(new heatmap.PanelBuilder(), panel)
    .targets(targetsOf(panel))
    .calculate(false)
    .maxDataPoints(120)
    .rowsFrame(
      new heatmap.RowsHeatmapOptionsBuilder()
        .layout(common.HeatmapCellLayout.Unknown)
        .value(panel.title),
    )
    .cellValues(new heatmap.CellValuesBuilder().unit(panel.unit))
    .yAxis(new heatmap.YAxisConfigBuilder().axisLabel("CPU"))
    .color(
      new heatmap.HeatmapColorOptionsBuilder()
        .mode(heatmap.HeatmapColorMode.Scheme)
        .scheme("Viridis")
        .steps(64),
    )
    .showLegend();
}

/** The labels of each series now. */
export function listing(panel: Panel): table.PanelBuilder {
  return describe(new table.PanelBuilder(), panel)
    .targets(
      targetsOf(panel).map((target) => target.instant().format(prometheus.PromQueryFormat.Table)),
    )
    .filterable(true)
    .withTransformation({
      id: "organize",
      options: { excludeByName: { Time: true, Value: true } },
    });
}

export function bundlesDown(filter: string): table.PanelBuilder {
  return listing({
    title: "Bundles that do not count",
    help: "The status is the reason. wrong_cpu and no_pmu are the hardware's doing. For the others, the host's status page and `pmu_exporter doctor` give the fix.",
    unit: "none",
    empty: "None: every bundle counts, or no exporter is scraped.",
    queries: {
      "": `max by (instance, target, bundle, status) (pmu_bundle_status{${filter}, status!~"ok|user_only"})`,
    },
    span: 24,
  });
}

export function variable(
  name: string,
  selector: string,
  label: string = name,
): dashboard.QueryVariableBuilder {
  return new dashboard.QueryVariableBuilder(name)
    .datasource(DATASOURCE)
    .query(`label_values(${selector}, ${label})`)
    .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
    .sort(dashboard.VariableSort.AlphabeticalAsc);
}

export function several(builder: dashboard.QueryVariableBuilder): dashboard.QueryVariableBuilder {
  return builder.multi(true).includeAll(true).current({ text: "All", value: "$__all" });
}

export function board(title: string, description: string): dashboard.DashboardBuilder {
  return new dashboard.DashboardBuilder(`PMU / ${title}`)
    .description(description)
    .tags(["pmu_exporter"])
    .refresh("1m")
    .time({ from: "now-1h", to: "now" })
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .link(
      new dashboard.DashboardLinkBuilder("PMU")
        .type(dashboard.DashboardLinkType.Dashboards)
        .tags(["pmu_exporter"])
        .keepTime(true),
    )
    .withVariable(
      new dashboard.DatasourceVariableBuilder("datasource").label("Data source").type("prometheus"),
    );
}
