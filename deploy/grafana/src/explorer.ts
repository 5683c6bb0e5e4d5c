import { board, bundlesDown, lines, several, variable } from "./panels.js";
import { HOSTS, coverage, top } from "./queries.js";

const CHOSEN = `${HOSTS}, bundle="$bundle"`;
const COUNTERS = `{__name__=~"pmu_.+_total", __name__!~".+_(enabled|running)_seconds_total", ${CHOSEN}}`;
const METRICS = `{__name__=~"pmu_.+", __name__!~".+_total|pmu_bundle_.+", ${CHOSEN}}`;

export const explorer = board(
  "Explorer",
  "Any bundle, with a panel for each of its metrics and counters.",
)
  .withVariable(several(variable("instance", "pmu_host_info")).allValue(".*"))
  .withVariable(variable("bundle", `pmu_bundle_up{${HOSTS}}`))
  .withVariable(several(variable("metric", METRICS, "__name__")))
  .withVariable(several(variable("counter", COUNTERS, "__name__")))
  .withPanel(
    lines({
      title: "$metric",
      help: "The twenty highest series, as the exporter works them out over its window. The unit is in the name; `pmu_exporter show bundle $bundle` gives the formula.",
      unit: "short",
      empty:
        "This bundle has no metric with a value: it has none, does not count, or lacks packets.",
      queries: { "": top(`{__name__="$metric", ${CHOSEN}}`, 20) },
      span: 24,
    })
      .repeat("metric")
      .repeatDirection("h")
      .maxPerRow(2),
  )
  .withPanel(
    lines({
      title: "$counter, in a second",
      help: "The twenty fastest series of this counter.",
      unit: "cps",
      empty: 'This bundle does not count; see "Bundles that do not count".',
      queries: { "": top(`rate({__name__="$counter", ${CHOSEN}}[$__rate_interval])`, 20) },
      span: 24,
    })
      .repeat("counter")
      .repeatDirection("h")
      .maxPerRow(2),
  )
  .withPanel(
    lines({
      title: "Time with the counters",
      help: "Below 100% the bundle is multiplexed, and its totals are estimates.",
      unit: "percentunit",
      empty: 'This bundle does not count; see "Bundles that do not count".',
      queries: {
        "{{instance}} {{target}}": `bottomk(20, ${coverage("instance, target", CHOSEN)})`,
      },
      span: 24,
    }),
  )
  .withPanel(bundlesDown(HOSTS));
