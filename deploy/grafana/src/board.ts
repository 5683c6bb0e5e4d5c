// What every dashboard has: its variables, links and rows.

import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import { type Name, linksFrom, uidOf } from "./links.js";
import { FLEET, HOSTS } from "./queries.js";

export const DATASOURCE = { type: "prometheus", uid: "${datasource}" };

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

export function hostChoice(): dashboard.QueryVariableBuilder {
  return variable("instance", `pmu_host_info{${FLEET}}`);
}

export function board(name: Name, question: string): dashboard.DashboardBuilder {
  return new dashboard.DashboardBuilder(`PMU / ${name}`)
    .uid(uidOf(name))
    .description(question)
    .tags(["pmu_exporter"])
    .refresh("1m")
    .time({ from: "now-1h", to: "now" })
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .links(linksFrom(name))
    .withVariable(
      new dashboard.DatasourceVariableBuilder("datasource").label("Data source").type("prometheus"),
    )
    .withVariable(several(variable("cluster", "pmu_host_info")).allValue(".*"))
    .withVariable(several(variable("job", 'pmu_host_info{cluster=~"$cluster"}')).allValue(".*"));
}

export function boardOfSeveralHosts(name: Name, question: string): dashboard.DashboardBuilder {
  return board(name, question)
    .withVariable(several(hostChoice()).allValue(".*"))
    .withVariable(
      variable("one_host", `pmu_host_info{${HOSTS}}`, "instance")
        .description("One of the chosen hosts, for the links to dashboards that show only one.")
        .hide(dashboard.VariableHide.HideVariable),
    );
}

export function row(title: string): dashboard.RowBuilder {
  return new dashboard.RowBuilder(title);
}
