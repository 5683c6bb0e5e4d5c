#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace exporter {

using Json = nlohmann::ordered_json;

// ASCII only, so that users' text can neither break the encoding nor reach a terminal as escapes.
inline std::string JsonText(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace) + "\n";
}

// Null if the text is not JSON, or is nested so deeply that copying it could overflow the stack.
inline Json ParseJson(const std::string& text) {
  constexpr int kDeepest = 32;
  bool is_too_deep = false;
  Json value = Json::parse(
      text,
      [&](int depth, Json::parse_event_t, Json&) { return !(is_too_deep |= depth > kDeepest); },
      false);
  return value.is_discarded() || is_too_deep ? Json() : std::move(value);
}

}  // namespace exporter
