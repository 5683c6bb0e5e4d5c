#ifndef PMU_PROBE_H_
#define PMU_PROBE_H_

// Marks regions of code, whose cost pmu_exporter then publishes for each thread.
//
// The probe looks for the exporter at $PMU_PROBE_SOCKET, or /run/pmu_exporter/probe.sock, and
// idles until one selects this process. Define PMU_PROBE_DISABLE to compile it out.

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Zero is no region, and is safe to begin and end.
typedef uint32_t pmu_region_t;

#ifndef PMU_PROBE_DISABLE

// Equal names give the same region, which any thread may use. A name is cut at 63 bytes. The first
// call starts one thread, which talks to the exporter. Past 4,095 regions it returns zero.
pmu_region_t pmu_region_register(const char* name);

// These never block, allocate or print, and are not for signal handlers. Regions nest 1,024 deep,
// and a region's counts leave out the regions inside it. A thread is counted from a few
// milliseconds after its first pmu_region_begin, even one of region zero.
void pmu_region_begin(pmu_region_t region);
void pmu_region_end(pmu_region_t region, uint64_t packets);

#else

static inline pmu_region_t pmu_region_register(const char* name) { return (void)name, 0; }
static inline void pmu_region_begin(pmu_region_t region) { (void)region; }
static inline void pmu_region_end(pmu_region_t region, uint64_t packets) {
  (void)region, (void)packets;
}

#endif

#ifdef __cplusplus
}

namespace pmu {

// A region that lasts to the end of a C++ scope.
class ScopedRegion {
 public:
  explicit ScopedRegion(pmu_region_t region, uint64_t packets = 0)
      : region_(region), packets_(packets) {
    pmu_region_begin(region_);
  }
  ScopedRegion(const ScopedRegion&) = delete;
  ScopedRegion& operator=(const ScopedRegion&) = delete;
  ~ScopedRegion() { pmu_region_end(region_, packets_); }

  void set_packets(uint64_t packets) { packets_ = packets; }

 private:
  pmu_region_t region_;
  uint64_t packets_;
};

}  // namespace pmu
#endif

#endif  // PMU_PROBE_H_
