// The committed JSON, with the types of the parts that the checks read.

import type { DataTransformerConfig, FieldConfigSource } from "@grafana/data";
import { readFileSync, readdirSync } from "node:fs";

export interface Target {
  refId: string;
  expr: string;
  interval?: string;
  legendFormat?: string;
  instant?: boolean;
}

export interface Panel {
  type: string;
  title: string;
  description?: string;
  interval?: string;
  repeat?: string;
  gridPos: { x: number; y: number; w: number; h: number };
  options?: { sortBy?: { displayName: string }[] };
  targets: Target[];
  transformations?: DataTransformerConfig[];
  fieldConfig: FieldConfigSource;
}

export interface Variable {
  name: string;
  type: string;
  query: string;
  multi?: boolean;
  includeAll?: boolean;
  allValue?: string;
  skipUrlSync?: boolean;
}

export interface Dashboard {
  uid: string;
  schemaVersion: number;
  links: { title: string; url?: string; keepTime: boolean; placement?: string }[];
  templating: { list: Variable[] };
  panels: Panel[];
}

const folder = process.argv[2];

/** By the name of the file, without `.json`. */
export const dashboards: Record<string, Dashboard> = Object.fromEntries(
  readdirSync(folder).map((file) => [
    file.replace(/\.json$/, ""),
    JSON.parse(readFileSync(`${folder}/${file}`, "utf8")) as Dashboard,
  ]),
);

export function panelsOf(dashboard: Dashboard): Panel[] {
  return dashboard.panels.filter((panel) => panel.type !== "row");
}

/** Every panel, after a name for messages. */
export const allPanels: [string, Panel][] = Object.entries(dashboards).flatMap(([name, each]) =>
  panelsOf(each).map((panel): [string, Panel] => [`${name}: ${panel.title}`, panel]),
);

export function firstScreenOf(dashboard: Dashboard): Panel[] {
  return panelsOf(dashboard).filter((panel) => panel.gridPos.y < 16);
}

export function panelNamed(dashboard: Dashboard, title: string): Panel {
  const panel = dashboard.panels.find((each) => each.title === title);
  if (!panel) throw new Error(`${dashboard.uid} has no panel "${title}"`);
  return panel;
}
