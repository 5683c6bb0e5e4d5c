#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace exporter {

using Json = nlohmann::ordered_json;

// ASCII only, so that users' text can neither break the encoding nor reach a terminal as escapes.
std::string JsonText(const Json& value, int indent = -1);

// Null if the text is not JSON, or is nested so deeply that copying it could overflow the stack.
Json ParseJson(const std::string& text);

// Empty unless `object` has a string under that key.
std::string TextIn(const Json& object, const char* key);

}  // namespace exporter
