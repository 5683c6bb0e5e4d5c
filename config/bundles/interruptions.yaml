# yaml-language-server: $schema=../schema/bundle.json
description: The tasks and interrupts that take the CPU from a running thread, by name. Needs BPF, but no hardware PMU.
scopes: [thread]
counters:
  interrupted_seconds:
    event: interruptions/time-by-culprit/
    scale: 1e-9
    title: Interrupted s
    help: >-
      Time for which this culprit held the CPU of the thread while it was running: a task's name, irq:NAME,
      softirq:NAME, throttled or other.
  interruption_seconds:
    event: interruptions/gaps/
    scale: 1e-9
    help: Gaps in which the thread was runnable, and did not run its own code.
metrics:
  interrupted_ratio:
    title: Interrupted
    help: Share of the time for which something else held the thread's CPU.
    percent: true
    formula: interrupted_seconds / seconds
footer: |
  A ring of 1,024 descriptors fills in 100 us at 10 million packets a second, so a longer gap drops
  packets. Each scrape that reads a counter on the CPU shows as irq:call_function_single.
