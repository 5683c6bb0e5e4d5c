#include "pmu/events/pfm.h"

// libpfm4 has its own copy of linux/perf_event.h, so this file is kept out of unity builds.
#include <perfmon/pfmlib_perf_event.h>

#include "absl/synchronization/mutex.h"
#include "pmu/base/reason.h"
#include "pmu/base/text.h"

namespace pmu {

absl::StatusOr<PfmEvent> EncodeWithPfm(const std::string& name, const std::string& forced_pmu) {
  static absl::Mutex mutex(absl::kConstInit);  // libpfm4 is not thread-safe.
  const absl::MutexLock lock(&mutex);
  // After a failure here, each encoding fails with a message of its own.
  [[maybe_unused]] static const int kInitialized = [&] {
    if (!forced_pmu.empty()) ::setenv("LIBPFM_FORCE_PMU", forced_pmu.c_str(), 1);
    return ::pfm_initialize();
  }();
  perf_event_attr attributes{};
  pfm_perf_encode_arg_t request{.attr = &attributes, .size = sizeof request};
  const int error =
      ::pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
  if (error != PFM_SUCCESS) {
    return Reason(Cause::kUnknownEvent, "libpfm4 cannot encode ", Quoted(name),
                  " for this CPU: ", ::pfm_strerror(error),
                  "; check the name, or use event_tables");
  }
  PfmEvent event{attributes.type, {attributes.config, attributes.config1, attributes.config2}};
  if (attributes.exclude_user != attributes.exclude_kernel)
    event.modes = attributes.exclude_kernel ? Modes::kUser : Modes::kKernel;
  return event;
}

}  // namespace pmu
