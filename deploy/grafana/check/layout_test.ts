// What can be told from the JSON alone.

import assert from "node:assert/strict";
import { test } from "node:test";
import { allPanels, dashboards } from "./dashboards.js";
import { data, properties } from "./grafana.js";

test("uids and variables keep the names that users' links have", () => {
  const promised = {
    dataplane: ["instance", "earlier"],
    explorer: ["instance", "bundle", "metric", "counter"],
    fleet: ["job"],
    host: ["instance", "target"],
    workloads: ["instance"],
  };
  assert.deepEqual(Object.keys(dashboards), Object.keys(promised));
  for (const [name, variables] of Object.entries(promised)) {
    const { uid, templating } = dashboards[name];
    assert.equal(uid, `pmu-${name}`);
    for (const variable of ["datasource", ...variables]) {
      assert.ok(
        templating.list.some((each) => each.name === variable),
        `${name}: ${variable}`,
      );
    }
  }
});

// The panels' own code is in no package. By Grafana's source, these two kinds print noValue when
// they are empty, and a heat map prints a TypeError.
test("every panel is of a kind that says why it is empty", () => {
  for (const [name, panel] of allPanels) {
    assert.match(panel.type, /^(timeseries|table)$/, name);
    assert.match(panel.fieldConfig.defaults.noValue ?? "", /^[A-Z].+\.$/, name);
  }
});

test("every panel says what a bad value looks like", () => {
  for (const [name, panel] of allPanels) {
    assert.match(panel.description ?? "", /.\.\n\n\*\*A bad sign:\*\* .+\.$/, name);
  }
});

test("Grafana knows every unit and override", () => {
  const units = data.getValueFormatterIndex();
  for (const [name, { fieldConfig }] of allPanels) {
    assert.ok(units[fieldConfig.defaults.unit ?? ""], name);
    for (const { id, value } of fieldConfig.overrides.flatMap((each) => each.properties)) {
      assert.ok(properties.getIfExists(id), `${name}: ${id}`);
      if (id === "unit") assert.ok(units[value as string], `${name}: ${value}`);
    }
  }
});

test("panels fill the grid, and none overlaps another", () => {
  for (const [name, { panels }] of Object.entries(dashboards)) {
    const cells = panels.flatMap(({ gridPos: { x, y, w, h } }) =>
      Array.from({ length: w * h }, (_, cell) => (y + Math.floor(cell / w)) * 24 + x + (cell % w)),
    );
    assert.ok(
      cells.sort((a, b) => a - b).every((cell, index) => cell === index),
      name,
    );
  }
});
