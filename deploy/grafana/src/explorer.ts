import { boardOfSeveralHosts, several, variable } from "./board.js";
import { lines } from "./panels.js";
import { HOST, HOSTS, SCOPES, bottom, coverage, most, top } from "./queries.js";
import { bundlesDown } from "./tables.js";

// While no bundle counts, the variables are empty. Prometheus refuses a selector in which every
// matcher would match an empty label, and `target` keeps this one valid.
const CHOSEN = `${HOSTS}, bundle="$bundle", target!=""`;
const COUNTERS = `{__name__=~"pmu_.+_total", __name__!~"pmu_${SCOPES}_(enabled|running)_seconds_total", ${CHOSEN}}`;
const METRICS = `{__name__=~"pmu_.+", __name__!~".+_total|pmu_bundle_.+", ${CHOSEN}}`;
const COUNTING = `pmu_bundle_status{${HOSTS}, status=~"ok|user_only|partial"}`;
const NOT_COUNTING = 'This bundle does not count. See "Bundles that do not count".';

// A bundle's own labels are not known here, so the legend has all but those that tell nothing more.
function briefly(series: string): string {
  return `max without (job, bundle, pod_uid, container_id) (${series})`;
}

export const explorer = boardOfSeveralHosts("Explorer", "What does this bundle count?")
  .withVariable(variable("bundle", COUNTING).description("Only bundles that count are listed."))
  .withVariable(several(variable("metric", METRICS, "__name__")))
  .withVariable(several(variable("counter", COUNTERS, "__name__")))
  .withPanel(
    lines({
      title: "$metric",
      help: "The twenty highest series of this metric, as the exporter works it out over its window. The unit is in the name.",
      bad: "One series far from its peers, or a sudden step. `pmu_exporter show bundle $bundle` gives the formula, and says which values are too high.",
      unit: "short",
      empty:
        "No metric of this bundle has a value. It may have only counters, or need a target with packets.",
      queries: { "": top(briefly(`{__name__="$metric", ${CHOSEN}}`), 20) },
      opens: ["Host"],
      span: 24,
    })
      .repeat("metric")
      .repeatDirection("h")
      .maxPerRow(2),
  )
  .withPanel(
    lines({
      title: "$counter, in a second",
      help: "How fast this counter rises, for the twenty series that rose most.",
      bad: "One series far from its peers, or a step with no change in the load.",
      unit: "cps",
      empty: NOT_COUNTING,
      queries: {
        "": most(briefly(`rate({__name__="$counter", ${CHOSEN}}[$__rate_interval])`), 20),
      },
      opens: ["Host"],
      span: 24,
    })
      .repeat("counter")
      .repeatDirection("h")
      .maxPerRow(2),
  )
  .withPanel(
    lines({
      title: "Time with the counters",
      help: "The share of time for which this bundle had the PMU's counters, for the twenty lowest targets. Below 100%, its totals are estimates.",
      bad: "Under 40%, unless the target has `max_overhead`. Too many bundles take turns on that host.",
      unit: "percentunit",
      empty: NOT_COUNTING,
      queries: {
        "{{instance}} {{cluster}} {{target}}": bottom(coverage(`${HOST}, target`, CHOSEN), 20),
      },
      opens: ["Host"],
      span: 24,
    }),
  )
  .withPanel(bundlesDown(HOSTS, ["Host"]));
