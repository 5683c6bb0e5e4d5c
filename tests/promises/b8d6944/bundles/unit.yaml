counters: {unit_faults: uncore_test/event=2/}
metrics: {unit_constant: unit_faults * 0 + 3}
