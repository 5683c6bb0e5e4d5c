// The links between the dashboards. Each keeps the data source, cluster, job and time.

import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";

const NAMES = ["Fleet", "Host", "Workloads", "Dataplane", "Explorer"] as const;
export type Name = (typeof NAMES)[number];

export function uidOf(name: Name): string {
  return `pmu-${name.toLowerCase()}`;
}

function urlOf(name: Name, ...more: string[]): string {
  const kept = ["datasource", "cluster", "job"].map((variable) => `\${${variable}:queryparam}`);
  return `/d/${uidOf(name)}?${[...kept, ...more].join("&")}`;
}

function showsSeveralHosts(name: Name): boolean {
  return name === "Workloads" || name === "Explorer";
}

// Grafana keeps "All" or a list from a URL even for a variable that takes one value, and the
// queries then match nothing. So `one_host` picks one of the chosen hosts.
function hostParameters(from: Name, to: Name): string[] {
  if (from === "Fleet" || to === "Fleet") return [];
  if (showsSeveralHosts(from) && !showsSeveralHosts(to)) {
    return ["var-instance=${one_host:percentencode}"];
  }
  return ["${instance:queryparam}"];
}

function link(title: string, url: string): dashboard.DashboardLinkBuilder {
  return new dashboard.DashboardLinkBuilder(title).type(dashboard.DashboardLinkType.Link).url(url);
}

/** The buttons at the top of a dashboard. */
export function linksFrom(from: Name): dashboard.DashboardLinkBuilder[] {
  return NAMES.filter((to) => to !== from).map((to) =>
    link(to, urlOf(to, ...hostParameters(from, to)))
      .icon("dashboard")
      .keepTime(true),
  );
}

export interface DataLink {
  title: string;
  url: string;
}

/** Links to the host that the table's cell names, or that the series is from. */
export function hostLinks(origin: "cell" | "series", names: Name[]): DataLink[] {
  const host = origin === "cell" ? "__value.raw" : "__field.labels.instance";
  return names.map((name) => ({
    title: `${name}: \${${host}}`,
    url: urlOf(name, `var-instance=\${${host}:percentencode}`, "${__url_time_range}"),
  }));
}
