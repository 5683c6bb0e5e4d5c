# yaml-language-server: $schema=../schema/bundle.json
description: Which part of the front end supplies the micro-operations.
scopes: [cpu, thread, cgroup, region]
counters:
  cached_operations: {help: Micro-operations supplied by the micro-operation cache.}
  decoded_operations: {help: Micro-operations supplied by the decoders.}
  microcode_operations: {help: Micro-operations supplied by microcode.}
  looped_operations: {help: Micro-operations replayed by the loop buffer.}
terms:
  supplied: cached_operations + decoded_operations
metrics:
  operations_per_packet: {title: Uops/Packet, help: Micro-operations per packet., formula: supplied / packets}
  frontend_source_ratio:
    title: From
    help: >-
      Share of micro-operations that come from this part of the front end. The shares sum to 1. Some of Intel's own
      figures divide by the number of issued micro-operations instead.
    percent: true
    label: source
    formulas:
      cache: cached_operations / supplied
      decoder: decoded_operations / supplied
      microcode: microcode_operations / supplied
      loop: looped_operations / supplied
variants:
  - requires: {cpus: [big-cores]}
    events:
      cached_operations: IDQ.DSB_UOPS
      decoded_operations: IDQ.MITE_UOPS
      microcode_operations: IDQ.MS_UOPS
      looped_operations: LSD.UOPS
    terms: {supplied: cached_operations + decoded_operations + microcode_operations + looped_operations}
  - requires: {cpus: [zen2]}
    events:
      cached_operations: de_dis_uops_from_decoder.opcache_dispatched
      decoded_operations: de_dis_uops_from_decoder.decoder_dispatched
  - requires: {cpus: [zen4]}
    events:
      cached_operations: de_src_op_disp.op_cache
      decoded_operations: de_src_op_disp.decoder
      looped_operations: de_src_op_disp.loop_buffer
    terms: {supplied: cached_operations + decoded_operations + looped_operations}
  - requires: {cpus: [zen5]}
    events: {cached_operations: de_src_op_disp.op_cache, decoded_operations: de_src_op_disp.x86_decoder}
# They have Intel's names, but are shares of operations where Intel's are of cycles.
categories:
  mite:
    <<: &source {metric: frontend_source_ratio, parent: fetch_bandwidth, share_of: micro-operations}
    label_value: decoder
    threshold: 30%
    help: Hot code misses the micro-operation cache, and is decoded again.
    remedy: Make the hot loops smaller, and unroll and inline less.
    sample: {big-cores: idq.mite_uops, zen4: de_src_op_disp.decoder, zen5: de_src_op_disp.x86_decoder}
  ms:
    <<: *source
    label_value: microcode
    threshold: 5%
    help: Many operations come from microcode.
    remedy: Look for short string moves, divisions and denormal numbers.
    sample: idq.ms_uops
checks:
  a small loop is not decoded again: {workload: adds, metric: frontend_source_ratio, label_value: decoder, max: 0.2}
  long code is decoded again: {workload: straight-code, metric: frontend_source_ratio, label_value: decoder, min: 0.5}
footer: |
  Hot code should come from the micro-operation cache or the loop buffer. Over 30% from the decoders
  means that the hot code does not fit in that cache. Over 5% from microcode points to string moves,
  divisions or microcode assists.
