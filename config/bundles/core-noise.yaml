# yaml-language-server: $schema=../schema/bundle.json
description: Interrupts and other events that take an isolated core away from its work.
scopes: [cpu, thread]
counters:
  handled_irqs:
    event: irq:irq_handler_entry
    help: Calls of interrupt handlers. On Arm, this includes timer interrupts and interrupts from other CPUs.
  softirqs: {event: irq:softirq_entry, help: Software interrupts.}
  timer_interrupts: {optional: true, help: Interrupts from the CPU's own timer.}
  reschedule_interrupts: {optional: true, help: Rescheduling interrupts from another CPU.}
  call_interrupts: {optional: true, help: Function-call interrupts that were sent to several CPUs.}
  single_call_interrupts: {optional: true, help: Function-call interrupts that were sent only to this CPU.}
  irq_work_interrupts: {optional: true, help: Interrupts for work that the kernel had deferred (irq_work).}
  thermal_interrupts: {optional: true, help: Interrupts from the thermal monitor.}
  ipis: {optional: true, help: Inter-processor interrupts from another CPU.}
  tlb_flushes: {optional: true, help: "TLB flushes, including those at context switches."}
  smis: {optional: true, help: "System management interrupts, in which the firmware stops all CPUs."}
terms:
  device_irqs: handled_irqs
metrics:
  interrupts_per_second:
    title: IRQs/s
    help: Interrupts per second. On Arm, the value for device includes timer interrupts.
    label: kind
    formulas:
      device: device_irqs / seconds
      timer: timer_interrupts / seconds
      reschedule: reschedule_interrupts / seconds
      function_call: (call_interrupts + single_call_interrupts) / seconds
      irq_work: irq_work_interrupts / seconds
      thermal: thermal_interrupts / seconds
      ipi: ipis / seconds
  softirqs_per_second:
    title: Softirqs/s
    help: Software interrupts per second.
    formula: softirqs / seconds
  tlb_flushes_per_second:
    title: TLB flushes/s
    help: TLB flushes per second.
    formula: tlb_flushes / seconds
  smis_per_second:
    title: SMIs/s
    help: System management interrupts per second.
    formula: smis / seconds
variants:
  - requires: {vendor: intel}
    events:
      <<: &x86
        timer_interrupts: irq_vectors:local_timer_entry
        reschedule_interrupts: irq_vectors:reschedule_entry
        call_interrupts: irq_vectors:call_function_entry
        single_call_interrupts: irq_vectors:call_function_single_entry
        irq_work_interrupts: irq_vectors:irq_work_entry
        thermal_interrupts: irq_vectors:thermal_apic_entry
        tlb_flushes: tlb:tlb_flush
      smis: msr/smi/
  - requires: {vendor: amd}
    events: *x86
  - requires: {vendor: arm}
    events: {ipis: ipi:ipi_entry}
    terms: {device_irqs: "max(0, handled_irqs - ipis)"}
checks:
  interrupts:
    workload: multiplies
    formula: handled_irqs / workload.cpu_seconds
    max: 50000
    note: A busy device may be sending its interrupts to this CPU.
footer: |
  A well isolated core shows almost none of these events, and at most one timer interrupt per
  second. Each scrape itself causes one function-call interrupt. The bundle needs tracefs, but does
  not need a hardware PMU.
