// Writes each dashboard's JSON into the folder that the argument names.

import { mkdirSync, writeFileSync } from "node:fs";
import { dataplane } from "./dataplane.js";
import { explorer } from "./explorer.js";
import { fleet } from "./fleet.js";
import { host } from "./host.js";
import { workloads } from "./workloads.js";

const folder: string = process.argv[2];
mkdirSync(folder, { recursive: true });
for (const [name, builder] of Object.entries({ fleet, host, dataplane, workloads, explorer })) {
  const dashboard = builder.uid(`pmu-${name}`).build();
  dashboard.panels?.forEach((panel, index) => (panel.id = index + 1));
  writeFileSync(`${folder}/${name}.json`, JSON.stringify(dashboard, null, 2) + "\n");
}
