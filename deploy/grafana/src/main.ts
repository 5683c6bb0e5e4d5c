// Writes each dashboard's JSON into the folder that the argument names.

import { mkdirSync, writeFileSync } from "node:fs";
import { dataplane } from "./dataplane.js";
import { explorer } from "./explorer.js";
import { fleet } from "./fleet.js";
import { host } from "./host.js";
import { workloads } from "./workloads.js";

// That of Grafana 12.1. Later releases migrate it when they load a dashboard.
const SCHEMA_VERSION = 41;

const folder: string = process.argv[2];
mkdirSync(folder, { recursive: true });
for (const [name, builder] of Object.entries({ fleet, host, dataplane, workloads, explorer })) {
  const dashboard = { ...builder.build(), schemaVersion: SCHEMA_VERSION };
  dashboard.panels?.forEach((panel, index) => (panel.id = index + 1));
  // The SDK puts every link into the menu of controls, where some releases do not draw it.
  for (const link of dashboard.links ?? []) delete link.placement;
  for (const variable of dashboard.templating.list ?? []) {
    // The SDK also gives every variable the settings of an interval.
    delete variable.auto;
    delete variable.auto_min;
    delete variable.auto_count;
    // A hidden variable follows from the others, so a URL must not hold on to an old value.
    if (variable.hide) variable.skipUrlSync = true;
  }
  writeFileSync(`${folder}/${name}.json`, JSON.stringify(dashboard, null, 2) + "\n");
}
