#pragma once

#include <optional>
#include <string>

#include "exporter/http/web_config.h"

namespace exporter {

// Says each way in which `next` protects less than `old`, as in "turns passwords off". A file that
// is cut short at any byte is weaker in one of these ways, or has an error. New certificates,
// authorities, users and passwords are not weaker: no accident makes them.
std::optional<std::string> Weakening(const WebConfig& old, const WebConfig& next);

}  // namespace exporter
