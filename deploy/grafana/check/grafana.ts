// Loads @grafana/data outside a browser, and registers what Grafana's application would.

import type * as Data from "@grafana/data";
import { createRequire } from "node:module";

// The package's ES modules load only through a bundler, so this takes its CommonJS build.
const require = createRequire(import.meta.url);

// The package needs a `window`. This dependency of it would then want a whole DOM, so it loads first.
require("react-use");
Object.assign(globalThis, { window: { localStorage: {}, addEventListener: () => {} } });
// Node has a `navigator` only from version 21, and there it cannot be assigned to.
Object.defineProperty(globalThis, "navigator", { value: { languages: ["en-US"] } });
export const data = require("@grafana/data") as typeof Data;

const noEditor = (): null => null;

data.standardTransformersRegistry.setInit(() =>
  Object.values(data.standardTransformers)
    // The list has some transformers under two names.
    .filter((each, index, all) => all.findIndex(({ id }) => id === each.id) === index)
    .map((transformation) => ({
      id: transformation.id,
      name: transformation.name,
      transformation,
      editor: noEditor,
      imageDark: "",
      imageLight: "",
    })),
);

type Process = Data.FieldConfigPropertyItem["process"];

function property(id: string, process: Process): Data.FieldConfigPropertyItem {
  const path = id.replace(/^custom\./, "");
  return {
    id,
    path,
    name: id,
    isCustom: path !== id,
    editor: noEditor,
    override: noEditor,
    process,
    shouldApply: (field) => field.type !== data.FieldType.time,
  };
}

/** The field settings that the dashboards may override. Grafana passes over an unknown one. */
export const properties = new data.FieldConfigOptionsRegistry(() => [
  property("unit", data.stringOverrideProcessor),
  property("noValue", data.stringOverrideProcessor),
  property("min", data.numberOverrideProcessor),
  property("max", data.numberOverrideProcessor),
  property("links", data.dataLinksOverrideProcessor),
  property("mappings", data.valueMappingsOverrideProcessor),
  property("thresholds", data.thresholdsOverrideProcessor),
  ...["lineStyle", "cellOptions", "minWidth"].map((name) =>
    property(`custom.${name}`, data.identityOverrideProcessor),
  ),
]);

export const theme = data.createTheme();
