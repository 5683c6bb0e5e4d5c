# yaml-language-server: $schema=../schema/bundle.json
description: What takes an isolated core away from its work.
scopes: [cpu, thread]
counters:
  handled_irqs:
    event: irq:irq_handler_entry
    help: Calls of an interrupt's handler. On Arm the timer's and the other CPUs' are among them.
  softirqs: {event: irq:softirq_entry, help: Software interrupts.}
  timer_interrupts: {optional: true, help: Interrupts by the CPU's own timer.}
  reschedule_interrupts: {optional: true, help: Requests by another CPU to schedule.}
  call_interrupts: {optional: true, help: Requests to several CPUs to call a function.}
  single_call_interrupts: {optional: true, help: Requests to this CPU alone to call a function.}
  irq_work_interrupts: {optional: true, help: Interrupts for work that the kernel had put off.}
  thermal_interrupts: {optional: true, help: Interrupts by the thermal monitor.}
  ipis: {optional: true, help: Interrupts by another CPU.}
  tlb_flushes: {optional: true, help: "Flushes of the TLB, also those at a switch of tasks."}
  smis: {optional: true, help: "System management interrupts, in which the firmware stops all CPUs."}
terms:
  device_irqs: handled_irqs
metrics:
  interrupts_per_second:
    title: IRQs/s
    help: Interrupts in a second. On Arm, device includes the timer.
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
    help: Software interrupts in a second.
    formula: softirqs / seconds
  tlb_flushes_per_second:
    title: TLB flushes/s
    help: Flushes of the TLB in a second.
    formula: tlb_flushes / seconds
  smis_per_second:
    title: SMIs/s
    help: System management interrupts in a second.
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
    note: A device that is busy sends its interrupts to this CPU.
footer: |
  A well isolated core shows next to none of these, and at most one timer interrupt a second. Each
  scrape adds one function call of its own. The bundle needs tracefs, and no hardware PMU.
