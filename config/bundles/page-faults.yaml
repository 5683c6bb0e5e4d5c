# yaml-language-server: $schema=../schema/bundle.json
description: Page faults served from memory, and those that waited for storage.
scopes: [cpu, thread, cgroup, region]
counters:
  minor_faults: {event: minor-faults, title: Minor, help: Page faults served from memory.}
  major_faults: {event: major-faults, title: Major, help: Page faults that waited for storage.}
metrics:
  minor_faults_per_second:
    title: Minor/s
    help: Minor page faults per second.
    formula: minor_faults / seconds
  major_faults_per_second:
    title: Major/s
    help: Major page faults per second.
    formula: major_faults / seconds
checks:
  minor faults: {workload: new-pages, formula: minor_faults, equals: workload.steps}
  major faults: {workload: file-pages, formula: major_faults, equals: workload.steps}
footer: |
  Minor faults that go on long after the start mean that memory is mapped and freed again and again.
  A steady rate of major faults means that memory is short.
