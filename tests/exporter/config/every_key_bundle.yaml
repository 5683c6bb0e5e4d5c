# Has every key of a bundle, for schema_test.cc.
description: Text.
footer: Text.
requires: {vendor: [intel], cpus: skylake-sp, core_type: performance, steppings: 0-2, smt: true}
scopes: [uncore]
sum: socket
modes: user
split: true
counters:
  a: cycles
  b: {event: cs, help: Text., title: Text, optional: true, scopes: thread, scale: 1e-9}
terms: {t: a + 1}
metrics:
  m: t / b
  p: {formula: a / b, help: Text., title: Text, percent: true}
  q: {label: side, formulas: {left: a, right: b}}
bounds: {a is the larger: a >= b}
variants:
  - {requires: {vendor: intel}, events: {a: {event: r3c, scale: 2, name: A.B}, b: null}, terms: {t: a}}
categories:
  c: {metric: q, label_value: left, parent: memory_bound, requires: {smt: true}, threshold: 5%, raises_parent: true}
  d: {metric: m, first: true, vendor_threshold: {zen4: 5%}, share_of: cycles, help: Text., remedy: Text., sample: {zen: cycles}}
checks:
  one: {requires: {smt: false}, workload: adds, formula: a, equals: 2, tolerance: 2%, note: Text.}
  other: [{workload: adds, control: loads, metric: q, label_value: left, min: 1, max: 2, known: min}]
