// @grafana/schema has types and no validator, so the compiler holds the JSON against those types.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import type * as TypeScript from "typescript";
import { type Dashboard, dashboards, panelsOf } from "./dashboards.js";

const require = createRequire(import.meta.url);
const ts = require("typescript") as typeof TypeScript;

const PANELS = "@grafana/schema/dist/esm/raw/composable";

// JSON has a plain string where the types have an enum.
const PRELUDE = `
import type * as schema from "@grafana/schema";
import type * as table from "${PANELS}/table/panelcfg/x/TablePanelCfg_types.gen";
import type * as timeseries from "${PANELS}/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";
type Json<T> = T extends string ? \`\${T}\` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;
interface Options { table: table.Options; timeseries: timeseries.Options }
interface Custom { table: schema.TableFieldOptions; timeseries: timeseries.FieldConfig }
declare function check<T>(value: Json<T>): void;
`;

function statementsFor(dashboard: Dashboard): string[] {
  const check = (type: string, value: unknown): string =>
    `check<${type}>(${JSON.stringify(value)});`;
  return [
    check("schema.Dashboard", dashboard),
    ...panelsOf(dashboard).flatMap(({ type, options, fieldConfig }) => [
      check(`Options["${type}"]`, options),
      check(`Partial<Custom["${type}"]>`, fieldConfig.defaults.custom ?? {}),
      ...fieldConfig.overrides
        .flatMap((override) => override.properties)
        .map(({ id, value }) => {
          const [, custom] = id.split("custom.");
          return check(
            custom ? `Custom["${type}"]["${custom}"]` : `schema.FieldConfig["${id}"]`,
            value,
          );
        }),
    ]),
  ];
}

/** The compiler's complaints, by the name of the dashboard. */
function faultsOf(all: Record<string, Dashboard>): Record<string, string[]> {
  const pathOf = (name: string): string => fileURLToPath(new URL(`${name}.ts`, import.meta.url));
  const sources = new Map(
    Object.entries(all).map(([name, each]) => [
      pathOf(name),
      PRELUDE + [...new Set(statementsFor(each))].join("\n"),
    ]),
  );
  const options = { strict: true, types: [], lib: ["lib.es5.d.ts"] };
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => sources.get(path) ?? ts.sys.readFile(path);
  const program = ts.createProgram([...sources.keys()], options, host);
  return Object.fromEntries(
    Object.keys(all).map((name) => [
      name,
      program
        .getSemanticDiagnostics(program.getSourceFile(pathOf(name)))
        .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, " ").slice(-300)),
    ]),
  );
}

function spoiled(right: string, wrong: string): Dashboard {
  return JSON.parse(JSON.stringify(dashboards.fleet).replace(right, wrong)) as Dashboard;
}

const mistakes = {
  unknownKey: spoiled('"keepTime"', '"placement":"inControlsMenu","keepTime"'),
  wrongOption: spoiled('"mode":"multi"', '"mode":"many"'),
  wrongOverride: spoiled('"custom.minWidth"', '"custom.leastWidth"'),
};
const faults = faultsOf({ ...dashboards, ...mistakes });

test("the JSON fits Grafana's schema", () => {
  const { defaultDashboard } = require("@grafana/schema") as { defaultDashboard: Dashboard };
  for (const [name, dashboard] of Object.entries(dashboards)) {
    assert.deepEqual(faults[name], [], name);
    assert.equal(dashboard.schemaVersion, defaultDashboard.schemaVersion, name);
  }
});

test("the schema refuses an unknown key, a wrong option and a wrong override", () => {
  for (const name of Object.keys(mistakes)) assert.notDeepEqual(faults[name], [], name);
});
