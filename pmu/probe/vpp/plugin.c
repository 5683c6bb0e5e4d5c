// Makes each graph node of VPP a region.

#include <pmu_probe.h>
#include <vlib/unix/plugin.h>
#include <vlib/vlib.h>
#include <vpp/app/version.h>

enum { kMostNodes = 1 << 14 };

// Each node's region. Only the main thread writes the table, so no worker waits for a lock.
static pmu_region_t regions[kMostNodes];

static void around_node(vlib_node_runtime_perf_callback_data_t* data,
                        vlib_node_runtime_perf_callback_args_t* args) {
  if (args->call_type == VLIB_NODE_RUNTIME_PERF_RESET || args->node->node_index >= kMostNodes)
    return;
  const pmu_region_t region = __atomic_load_n(&regions[args->node->node_index], __ATOMIC_RELAXED);
  if (region == 0) return;
  // The thread's own `data` remembers the region, since the node may be renamed while it runs.
  if (args->call_type == VLIB_NODE_RUNTIME_PERF_BEFORE) {
    pmu_region_begin(data->u[0].u = region);
  } else {
    pmu_region_end(data->u[0].u, args->packets);
  }
}

// A thread is counted from a moment after it first begins a region. A worker without traffic
// would begin none, and then miss its first frames.
static void each_loop(vlib_main_t* vm, u64 now) {
  (void)vm, (void)now;
  pmu_region_begin(0);
}

// New interfaces bring new nodes, and take over those of deleted ones under new names.
static void register_nodes(vlib_main_t* vm) {
  static u8* known_names[kMostNodes];
  for (u32 i = 0; i < vec_len(vm->node_main.nodes) && i < kMostNodes; ++i) {
    const vlib_node_t* node = vm->node_main.nodes[i];
    // A process node handles no packets, and what it returns is no count of them.
    if (node->type == VLIB_NODE_TYPE_PROCESS || vec_is_equal(known_names[i], node->name)) continue;
    vec_free(known_names[i]);
    known_names[i] = vec_dup(node->name);
    u8* name = format(0, "%v%c", node->name, 0);
    __atomic_store_n(&regions[i], pmu_region_register((char*)name), __ATOMIC_RELAXED);
    vec_free(name);
  }
}

// A process node is used because it starts after the workers, and after VPP has daemonized.
static uword follow_nodes(vlib_main_t* vm, vlib_node_runtime_t* runtime, vlib_frame_t* frame) {
  (void)runtime, (void)frame;
  register_nodes(vm);
  vlib_process_suspend(vm, 0.01);
  vlib_worker_thread_barrier_sync(vm);
  foreach_vlib_main() {
    clib_callback_data_enable_disable(&this_vlib_main->vlib_node_runtime_perf_callbacks,
                                      around_node, 1);
    clib_callback_enable_disable(this_vlib_main->worker_thread_main_loop_callbacks,
                                 this_vlib_main->worker_thread_main_loop_callback_tmp,
                                 this_vlib_main->worker_thread_main_loop_callback_lock, each_loop,
                                 1);
  }
  vlib_worker_thread_barrier_release(vm);
  while (1) {
    vlib_process_suspend(vm, 1);
    register_nodes(vm);
  }
  return 0;
}

VLIB_REGISTER_NODE(pmu_probe_node, static) = {
    .function = follow_nodes,
    .type = VLIB_NODE_TYPE_PROCESS,
    .name = "pmu-probe-process",
    .process_log2_n_stack_bytes = 17,
};

VLIB_PLUGIN_REGISTER() = {
    .version = VPP_BUILD_VER,
    // The plugin has the layout of VPP's structures compiled in, so another release would crash.
    .version_required = VPP_BUILD_VER,
    .description = "Cost of each graph node, for pmu_exporter",
};
