#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "exporter/config/bundle.h"
#include "exporter/series/snapshot.h"

// The events of `stat -e`.
namespace exporter {

// A bundle with an optional counter for each event. Each list is as perf takes it, such as
// "cycles,cpu/event=0x28,umask=7/".
absl::StatusOr<std::shared_ptr<const Bundle>> BundleOfEvents(const std::vector<std::string>& lists);

// Fails for a name that is no event, as perf does.
absl::Status CheckEventNames(const Bundle& events, const Host& host);

// The user has asked for each of the events, so the status is to name those that are left out.
void ReportLeftOutEvents(const Bundle& events, TargetReport& target);

}  // namespace exporter
