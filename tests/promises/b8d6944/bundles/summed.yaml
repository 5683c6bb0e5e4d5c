sum: socket
counters: {summed_faults: uncore_test/event=2/}
metrics: {summed_units: units.summed_faults}
