description: Every key that the release took in a bundle.
requires: {vendor: [intel, amd, arm]}
scopes: [cpu, thread, cgroup, region]
split: true
modes: [user, kernel]
counters:
  plain: page-faults
  in_user: minor-faults:u
  in_kernel: {event: "major-faults:k", help: Help of a counter., title: Title}
  scaled: {event: cpu-clock, scale: 1e-9, scopes: [cpu, thread]}
  by_variant: {help: Only a variant gives it an event.}
  dropped: context-switches
  absent: {event: absent/nothing/, optional: true}
terms:
  constant: 1
metrics:
  short: plain * 0 + constant
  per_packet: min(0, packets) + 7
  per_call: min(0, calls) + 8
  long: {help: Help of a metric., title: Long, percent: true, formula: "max(1, 2) / (4 - 0 * seconds)"}
  labelled:
    label: side
    formulas: {left: constant - 1, right: -constant, chosen: "if(constant >= 42, 5, 6)"}
variants:
  - requires: {cpus: [alderlake/efficiency], core_type: efficiency, steppings: 200-201, smt: true}
    events: {by_variant: r00c0}
  - events: {by_variant: {event: migrations, scale: 2, name: MIGRATIONS}, dropped: null}
    terms: {constant: 42}
checks:
  one: {requires: {smt: false}, workload: adds, formula: constant, equals: 42, tolerance: 2%, note: Text.}
  other: [{workload: adds, control: loads, metric: labelled, label_value: left, min: 1, max: 2, known: min}]
footer: Text under the table.
