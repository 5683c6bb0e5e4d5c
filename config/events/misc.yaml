sources:
  msr:
    description: Free-running model-specific registers of x86 CPUs.
    format: {event: "config:0-63"}
    events:
      tsc: {description: Ticks of the time-stamp counter., code: event=0x00}
