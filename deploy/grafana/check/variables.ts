// Stands in for Grafana's variables. @grafana/scenes has the real ones, but needs all of its UI.

import type { Dashboard, Variable } from "./dashboards.js";
import { END, RANGE } from "./history.js";
import { ask } from "./prometheus.js";

export const ALL = "$__all";

interface Chosen {
  variable: Variable;
  options: string[];
  values: string[];
}

export type Variables = Map<string, Chosen>;

const REFERENCE = /\$(\w+)|\$\{([\w.]+)(?::(\w+))?\}/g;

export function valuesOf({ options, values }: Chosen): string[] {
  return values[0] === ALL ? options : values;
}

// The value stands in a PromQL string, so each backslash of a pattern is doubled.
function forQuery(chosen: Chosen): string {
  const { variable, values } = chosen;
  if (values[0] === ALL && variable.allValue) return variable.allValue;
  if (!variable.multi && !variable.includeAll) return valuesOf(chosen).join();
  const patterns = valuesOf(chosen).map((value) => value.replace(/[.+*?^$|(){}[\]]/g, "\\\\$&"));
  return patterns.length === 1 ? patterns[0] : `(${patterns.join("|")})`;
}

/** What is not one of the dashboard's variables stays as it is. */
export function inQuery(text: string, variables: Variables): string {
  return text.replace(REFERENCE, (whole, bare?: string, braced?: string) => {
    const chosen = variables.get(bare ?? braced ?? "");
    return chosen ? forQuery(chosen) : whole;
  });
}

/** `macros` has the values of the clicked cell or series. An unknown name throws. */
export function inLink(
  text: string,
  variables: Variables,
  macros: Record<string, string | undefined> = {},
): string {
  return text.replace(REFERENCE, (whole, bare?: string, braced?: string, format?: string) => {
    const name = bare ?? braced ?? "";
    if (name === "__url_time_range") return "from=now-7m&to=now";
    const values = variables.get(name)?.values ?? macros[name]?.split("\n");
    if (!values) throw new Error(`${whole} has no value in ${text}`);
    if (format === "queryparam")
      return values.map((value) => `var-${name}=${encodeURIComponent(value)}`).join("&");
    return format === "percentencode" ? encodeURIComponent(values.join()) : values.join();
  });
}

async function optionsOf(variable: Variable, before: Variables): Promise<string[]> {
  if (variable.type === "datasource") return ["default"];
  // The history does not go back a day.
  if (variable.name === "earlier") return ["2m"];
  const [, selector, label] = /^label_values\((.+), (\w+)\)$/.exec(variable.query) ?? [];
  return ask<string[]>(`label/${label}/values`, {
    "match[]": inQuery(selector, before),
    start: `${END - RANGE}`,
    end: `${END}`,
  });
}

/** The variables of a dashboard that is opened with these URL parameters. */
export async function open(
  dashboard: Dashboard,
  url: URLSearchParams = new URLSearchParams(),
): Promise<Variables> {
  const variables: Variables = new Map();
  for (const variable of dashboard.templating.list) {
    const options = await optionsOf(variable, variables);
    const given = variable.skipUrlSync ? [] : url.getAll(`var-${variable.name}`);
    const usual = variable.includeAll ? ALL : (options[0] ?? "");
    variables.set(variable.name, { variable, options, values: given.length ? given : [usual] });
  }
  return variables;
}

export function choosing(values: Record<string, string | undefined>): URLSearchParams {
  return new URLSearchParams(
    Object.entries(values).flatMap(([name, value]): [string, string][] =>
      value ? [[`var-${name}`, value]] : [],
    ),
  );
}

/** The variables of each copy of a panel that repeats. Without any value there is still one. */
export function copiesOf(repeat: string | undefined, variables: Variables): Variables[] {
  const chosen = variables.get(repeat ?? "");
  if (!chosen) return [variables];
  const values = valuesOf(chosen);
  return (values.length ? values : [""]).map((value) =>
    new Map(variables).set(chosen.variable.name, { ...chosen, values: [value] }),
  );
}
