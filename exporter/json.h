#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace exporter {

using Json = nlohmann::ordered_json;

// ASCII only, so that users' text can neither break the encoding nor reach a terminal as escapes.
inline std::string JsonText(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace exporter
