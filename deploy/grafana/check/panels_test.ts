// What the panels show for Prometheus's replies.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  type Panel,
  type Target,
  dashboards,
  firstScreenOf,
  panelNamed,
  panelsOf,
} from "./dashboards.js";
import { framesOf, intervalsOf } from "./datasource.js";
import { ALL_HOSTS, GONE, type Host, NAMESAKE, OFTEN, RANGE, SELDOM, VIRTUAL } from "./history.js";
import { type Shown, rowsOf, show, showAll } from "./shown.js";
import { type Variables, choosing, copiesOf, open } from "./variables.js";

// The made-up Skylake's first target has too few bundles.
function urlOf(host: Host): URLSearchParams {
  return choosing({ ...host.labels, target: "host" });
}

async function everythingOn(hosts: Host[]): Promise<[string, Panel, Shown[]][]> {
  const all: [string, Panel, Shown[]][] = [];
  for (const host of hosts) {
    for (const [name, dashboard] of Object.entries(dashboards)) {
      for (const [panel, shown] of await showAll(dashboard, urlOf(host))) {
        all.push([`${name}: ${panel.title}`, panel, shown]);
      }
    }
  }
  return all;
}

function isWhole(panel: Panel, values: unknown[]): boolean {
  const target = panel.targets[0];
  const points = target.instant ? 1 : RANGE / intervalsOf(panel, target).step + 1;
  return values.filter(Number.isFinite).length >= points;
}

for (const hosts of [OFTEN, SELDOM]) {
  test(`every query has data without gaps at a scrape every ${hosts[0].scrapeSeconds} s`, async () => {
    for (const [name, dashboard] of Object.entries(dashboards)) {
      for (const panel of panelsOf(dashboard)) {
        const lacking = new Set(panel.targets.map((target) => target.refId));
        for (const host of hosts) {
          for (const copy of copiesOf(panel.repeat, await open(dashboard, urlOf(host)))) {
            for (const { refId = "", fields } of await framesOf(panel, copy)) {
              if (isWhole(panel, fields.at(-1)?.values ?? [])) lacking.delete(refId);
            }
          }
        }
        assert.deepEqual([...lacking], [], `${name}: ${panel.title}`);
      }
    }
  });
}

test("with empty replies, every panel has nothing to draw and nothing throws", async () => {
  const nowhere = choosing({ job: "none", instance: "none" });
  for (const [name, dashboard] of Object.entries(dashboards)) {
    for (const [panel, shown] of await showAll(dashboard, nowhere)) {
      assert.deepEqual(shown, [], `${name}: ${panel.title}`);
    }
  }
});

test("the text for an empty panel is in no tooltip or cell", async () => {
  for (const [name, panel, shown] of await everythingOn(SELDOM)) {
    for (const { field, text } of shown) {
      if (panel.type === "table") assert.equal(text(null), "–", name);
      // A tooltip leaves a gap out only if its series has no such text.
      else assert.equal(field.config.noValue, undefined, name);
    }
  }
});

test("legends are short, and tell a panel's lines apart", async () => {
  for (const [where, panel, shown] of await everythingOn(SELDOM)) {
    const names = shown.map(({ name }) => name.trim());
    for (const name of names) assert.match(name, panel.repeat ? /^.{1,170}$/ : /^.{1,70}$/, where);
    if (!panel.repeat) assert.deepEqual(names, [...new Set(names)], where);
  }
});

test("a cgroup's path is cut from a legend that has all labels", async () => {
  const url = choosing({
    ...SELDOM[0].labels,
    bundle: "cache-hierarchy",
    counter: "pmu_cgroup_l3_misses_total",
  });
  const { explorer } = dashboards;
  const lines = await show(
    panelNamed(explorer, "$counter, in a second"),
    await open(explorer, url),
  );
  assert.match(
    lines.map(({ name }) => name).join("\n"),
    /cgroup="…\/kubepods-burstable-pod1+\.slice"/,
  );
});

/** The values of each line that a ranking draws if it is asked for this many. */
async function linesOfTop(
  count: number,
  panel: Panel,
  target: Target,
  variables: Variables,
): Promise<number[][]> {
  const expr = target.expr.replace(/(topk|bottomk)\(\d+/, `$1(${count}`);
  const [copy] = copiesOf(panel.repeat, variables);
  const frames = await framesOf({ ...panel, targets: [{ ...target, expr }] }, copy);
  return frames
    .filter(({ length }) => length > 0)
    .map(({ fields }) => fields[1].values as number[]);
}

// The history has fewer series than a panel shows, so each ranking is narrowed to one.
test("a ranking chooses its series once for the whole range", async () => {
  for (const [name, dashboard] of Object.entries(dashboards)) {
    const urls = ["host", "dataplane"].includes(name)
      ? [...SELDOM, VIRTUAL.default].map(urlOf)
      : [undefined];
    const choices = await Promise.all(urls.map((url) => open(dashboard, url)));
    for (const panel of panelsOf(dashboard)) {
      for (const target of panel.targets) {
        if (target.instant || !/(top|bottom)k\(/.test(target.expr)) continue;
        assert.match(target.expr, /@ end\(\)/, `${name}: ${panel.title}`);
        const drawn = await Promise.all(choices.map((each) => linesOfTop(1, panel, target, each)));
        assert.equal(Math.max(...drawn.map((lines) => lines.length)), 1, `${name}: ${panel.title}`);
      }
    }
  }
});

test("a ranking chooses the series that did most over the range", async () => {
  const panel = panelNamed(dashboards.fleet, "Most context switches per CPU");
  const variables = await open(dashboards.fleet);
  const totalsOfTop = async (count: number): Promise<number[]> =>
    (await linesOfTop(count, panel, panel.targets[0], variables))
      .map((values) => values.reduce((sum, value) => sum + value))
      .sort((a, b) => b - a);
  const [all, chosen] = [await totalsOfTop(100), await totalsOfTop(6)];
  assert.ok(all.length > 6);
  assert.deepEqual(chosen, all.slice(0, 6));
});

test("every panel of a first screen has data on a host without a PMU", async () => {
  const configurations = {
    fleet: ["default"],
    host: ["default"],
    explorer: ["default"],
    workloads: ["kubernetes", "kvm", "systemd"],
    dataplane: ["vpp"],
  };
  for (const [name, kinds] of Object.entries(configurations)) {
    for (const kind of kinds) {
      const variables = await open(dashboards[name], choosing(VIRTUAL[kind].labels));
      for (const panel of firstScreenOf(dashboards[name])) {
        // It needs BPF, which a made-up host lacks. The live host, with no PMU either, has it.
        if (panel.title === "Interruptions, by culprit") continue;
        const lines = await show(panel, variables);
        const own = lines.filter(({ field }) =>
          [undefined, VIRTUAL[kind].labels.instance].includes(field.labels?.instance),
        );
        assert.notEqual(own.length, 0, `${name} with ${kind}: ${panel.title}`);
      }
    }
  }
});

test("Dataplane's first screen has the packets of a host that forwards in the kernel", async () => {
  const { dataplane } = dashboards;
  const panel = panelNamed(dataplane, "Packets, by worker");
  assert.ok(firstScreenOf(dataplane).includes(panel));
  const [first] = await show(
    panel,
    await open(dataplane, choosing(VIRTUAL["kernel-forwarding"].labels)),
  );
  assert.equal(first.text(2e6), "2 Mp/s");
});

test("Explorer lists only bundles that count, and a user's own metrics", async () => {
  const optionsOf = async (
    name: string,
    values: Record<string, string>,
  ): Promise<string[] | undefined> =>
    (await open(dashboards.explorer, choosing(values))).get(name)?.options;
  assert.deepEqual(await optionsOf("bundle", VIRTUAL.default.labels), [
    "cpu-time",
    "page-faults",
    "scheduler",
  ]);
  assert.ok((await optionsOf("metric", { bundle: "mine" }))?.includes("pmu_region_own"));
});

async function tableOf(name: string, title: string, url?: URLSearchParams): Promise<Shown[]> {
  return show(panelNamed(dashboards[name], title), await open(dashboards[name], url));
}

test("Fleet has a row for each host, with or without a cluster, and marks those with problems", async () => {
  const columns = await tableOf("fleet", "Hosts");
  const rows = rowsOf(columns);
  const rowOf = ({ labels }: Host): Record<string, string> | undefined =>
    rows.find((row) => row.Host === labels.instance && row.Cluster === (labels.cluster ?? "–"));
  assert.equal(rows.length, ALL_HOSTS.length);
  assert.ok(ALL_HOSTS.every(rowOf));
  const { Problems, Scrape, CPUs, IPC } = rowOf(VIRTUAL.default) ?? {};
  assert.deepEqual([Problems, Scrape, CPUs, IPC], ["0", "ok", "2", "–"]);
  assert.deepEqual([rowOf(GONE)?.Problems, rowOf(GONE)?.Scrape], ["1", "failed"]);
  assert.equal(rowOf(NAMESAKE)?.Problems, "2");
  assert.match(rowOf(VIRTUAL.vpp)?.["Worker load"] ?? "", /^[\d.]+%$/);
  const problems = columns.find(({ name }) => name === "Problems")?.field;
  assert.notEqual(problems?.display?.(0).color, problems?.display?.(1).color);
});

test("a cluster narrows Fleet to its hosts", async () => {
  const rows = rowsOf(await tableOf("fleet", "Hosts", choosing({ cluster: "west" })));
  assert.deepEqual(
    rows.map(({ Host, Cluster }) => [Host, Cluster]),
    [["a.test:10180", "west"]],
  );
});

test("no query fails while two clusters each have a host of the chosen name", async () => {
  const both = await everythingOn([
    { ...NAMESAKE, labels: { instance: NAMESAKE.labels.instance } },
  ]);
  assert.ok(
    both.some(([, , shown]) => shown.some(({ field }) => field.labels?.cluster === "east")),
  );
});

test("tables are sorted by a column that they have, and no column keeps a query's name", async () => {
  for (const [name, panel, columns] of await everythingOn([SELDOM[0]])) {
    if (panel.type !== "table") continue;
    const titles = columns.map((column) => column.name);
    for (const title of titles) assert.match(title, /^(?!Value)[A-Z]/, name);
    for (const { displayName } of panel.options?.sortBy ?? [])
      assert.ok(titles.includes(displayName), name);
  }
});

test("Workloads names pods, services and guests briefly, across hosts", async () => {
  const rows = rowsOf(await tableOf("workloads", "Busiest workloads"));
  const on = ({ labels }: Host): Record<string, string>[] =>
    rows.filter(({ Host }) => Host === labels.instance);
  const namesOn = (host: Host): string[] =>
    on(host)
      .map(({ Workload }) => Workload)
      .sort();
  assert.deepEqual(namesOn(SELDOM[0]), ["pod22222222", "shop/web", "ssh.service"]);
  assert.deepEqual(namesOn(VIRTUAL.kvm), ["guest"]);
  assert.ok(namesOn(SELDOM[1]).includes("e2e_tests"));
  // The pod has one CPU to itself, and three bundles.
  const pod = on(SELDOM[0]).find(({ Workload }) => Workload === "shop/web");
  assert.equal(Number(pod?.["CPUs used"]), 1);
  assert.match(pod?.["Last-level misses"] ?? "", /\d.*ops\/s$/);
});
