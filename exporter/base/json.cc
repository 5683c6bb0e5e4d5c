#include "exporter/base/json.h"

namespace exporter {

std::string JsonText(const Json& value, int indent) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json ParseJson(const std::string& text) {
  constexpr int kDeepest = 32;
  bool is_too_deep = false;
  Json value = Json::parse(
      text,
      [&](int depth, Json::parse_event_t, Json&) { return !(is_too_deep |= depth > kDeepest); },
      false);
  return value.is_discarded() || is_too_deep ? Json() : std::move(value);
}

std::string TextIn(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

}  // namespace exporter
