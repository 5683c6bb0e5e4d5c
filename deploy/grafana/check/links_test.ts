// Follows the links from one dashboard to the next.

import assert from "node:assert/strict";
import { test } from "node:test";
import { dashboards, panelNamed } from "./dashboards.js";
import { ALL_HOSTS, OFTEN, SELDOM } from "./history.js";
import { show, showAll } from "./shown.js";
import { type Variables, choosing, inLink, open } from "./variables.js";

interface Arrival {
  name: string;
  url: URLSearchParams;
  variables: Variables;
}

async function follow(link: string): Promise<Arrival> {
  const { pathname, searchParams } = new URL(link, "http://grafana.invalid");
  const name = pathname.replace("/d/pmu-", "");
  assert.ok(dashboards[name], link);
  return { name, url: searchParams, variables: await open(dashboards[name], searchParams) };
}

async function followButtons(from: string, url: URLSearchParams): Promise<Arrival[]> {
  const variables = await open(dashboards[from], url);
  return Promise.all(
    dashboards[from].links.map((link) => follow(inLink(link.url ?? "", variables))),
  );
}

function assertChosen({ name, variables }: Arrival, expected: Record<string, string>): void {
  for (const [variable, value] of Object.entries(expected)) {
    assert.deepEqual(variables.get(variable)?.values, [value], `${variable} of ${name}`);
  }
}

const KEPT = { datasource: "second", cluster: "east", job: "pmu" };

test("links are in the place where every release draws them, and keep the time", () => {
  for (const [name, { links }] of Object.entries(dashboards)) {
    for (const link of links)
      assert.deepEqual([link.placement, link.keepTime], [undefined, true], name);
  }
});

test("each dashboard links to every other, and keeps the selection", async () => {
  const { instance } = OFTEN[0].labels;
  for (const from of Object.keys(dashboards)) {
    const arrivals = await followButtons(from, choosing({ ...KEPT, instance }));
    assert.deepEqual([from, ...arrivals.map(({ name }) => name)].sort(), Object.keys(dashboards));
    for (const arrival of arrivals) {
      assertChosen(arrival, [from, arrival.name].includes("fleet") ? KEPT : { ...KEPT, instance });
    }
  }
});

test("from all hosts or several, a link to a dashboard of one host names just one", async () => {
  const several = new URLSearchParams(
    SELDOM.map(({ labels }): [string, string] => ["var-instance", labels.instance]),
  );
  for (const from of ["workloads", "explorer"]) {
    for (const [url, hosts] of [
      [choosing({}), ALL_HOSTS],
      [several, SELDOM],
    ] as const) {
      const arrivals = (await followButtons(from, url)).filter(({ name }) =>
        ["host", "dataplane"].includes(name),
      );
      assert.equal(arrivals.length, 2);
      for (const { name, variables } of arrivals) {
        const chosen = variables.get("instance")?.values.join();
        assert.ok(
          hosts.some(({ labels }) => labels.instance === chosen),
          `${from} to ${name}: ${chosen}`,
        );
      }
    }
  }
});

test("a host's name in Fleet leads to that host, its workloads and its dataplane", async () => {
  const { fleet } = dashboards;
  const [{ field }] = await show(panelNamed(fleet, "Hosts"), await open(fleet));
  for (const [valueRowIndex, instance] of (field.values as string[]).entries()) {
    const links = field.getLinks?.({ valueRowIndex }) ?? [];
    const arrivals = await Promise.all(links.map(({ href }) => follow(href)));
    assert.deepEqual(
      arrivals.map(({ name }) => name),
      ["host", "workloads", "dataplane"],
    );
    for (const arrival of arrivals) assertChosen(arrival, { instance });
  }
});

test("every line or cell that names a host links to it, and keeps the selection and time", async () => {
  for (const from of ["fleet", "workloads", "explorer"]) {
    for (const [panel, shown] of await showAll(dashboards[from], choosing(KEPT))) {
      for (const { name, field } of shown) {
        const instance = name === "Host" ? (field.values[0] as string) : field.labels?.instance;
        const links = field.getLinks?.({ valueRowIndex: 0 }) ?? [];
        assert.equal(links.length > 0, instance !== undefined, `${from}: ${panel.title}: ${name}`);
        for (const { href } of links) {
          const arrival = await follow(href);
          assertChosen(arrival, { ...KEPT, instance: instance ?? "" });
          assert.ok(arrival.url.has("from") && arrival.url.has("to"), href);
        }
      }
    }
  }
});
