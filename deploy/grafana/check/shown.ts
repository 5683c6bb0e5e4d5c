// What a panel has to draw, after Grafana's own transformations, defaults and overrides.

import type { DataFrame, Field, ScopedVars } from "@grafana/data";
import { type Dashboard, type Panel, panelsOf } from "./dashboards.js";
import { framesOf } from "./datasource.js";
import { data, properties, theme } from "./grafana.js";
import { type Variables, copiesOf, inLink, open } from "./variables.js";

/** A line of a graph, or a column of a table. */
export interface Shown {
  name: string;
  refId?: string;
  field: Field;
  /** The text of a cell or a tooltip. */
  text: (value: unknown) => string;
}

function macrosOf(scope?: ScopedVars): Record<string, string | undefined> {
  const { field, rowIndex = 0 } = scope?.__dataContext?.value ?? {};
  return {
    "__value.raw": `${field?.values[rowIndex]}`,
    "__field.labels.instance": field?.labels?.instance,
  };
}

async function showCopy(panel: Panel, variables: Variables): Promise<Shown[]> {
  const replies = await framesOf(panel, variables);
  const transformed = await new Promise<DataFrame[]>((next, error) =>
    data.transformDataFrame(panel.transformations ?? [], replies).subscribe({ next, error }),
  );
  const frames = data.applyFieldOverrides({
    data: transformed,
    fieldConfig: panel.fieldConfig,
    fieldConfigRegistry: properties,
    replaceVariables: (text, scope) => inLink(text, variables, macrosOf(scope)),
    theme,
  });
  if (panel.type === "table" && frames.length > 1)
    throw new Error(`${panel.title} is several tables`);
  return frames.flatMap((frame) =>
    frame.fields
      .filter((field) => field.type !== data.FieldType.time && field.values.length > 0)
      .map((field) => ({
        name: data.getFieldDisplayName(field, frame, frames),
        refId: frame.refId,
        field,
        text: (value: unknown) => data.formattedValueToString(field.display!(value)),
      })),
  );
}

export async function show(panel: Panel, variables: Variables): Promise<Shown[]> {
  const copies = copiesOf(panel.repeat, variables);
  return (await Promise.all(copies.map((copy) => showCopy(panel, copy)))).flat();
}

export async function showAll(
  dashboard: Dashboard,
  url?: URLSearchParams,
): Promise<[Panel, Shown[]][]> {
  const variables = await open(dashboard, url);
  const all: [Panel, Shown[]][] = [];
  for (const panel of panelsOf(dashboard)) all.push([panel, await show(panel, variables)]);
  return all;
}

/** A table's texts, by the titles of its columns. */
export function rowsOf(columns: Shown[]): Record<string, string>[] {
  return (columns[0]?.field.values ?? []).map((_, row) =>
    Object.fromEntries(columns.map(({ name, field, text }) => [name, text(field.values[row])])),
  );
}
