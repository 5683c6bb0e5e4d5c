#pragma once

#include "absl/strings/string_view.h"

namespace exporter {

// Tells systemd of a state such as "READY=1", as sd_notify(3) does, if it asked to be told.
void NotifyServiceManager(absl::string_view state);

}  // namespace exporter
