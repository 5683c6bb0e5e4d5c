#pragma once

#include <string>

#include "exporter/config/names.h"

namespace exporter {

// A name in snake_case that a bundle and promtool accept, made from a vendor's.
std::string AcceptedName(const std::string& text, NameKind kind);

}  // namespace exporter
