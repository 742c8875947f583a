// YAML as kubectl reads it, to and from JSON values. base/documents.h reads streams.
#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

namespace nodemark {

// The first document of a YAML or JSON text; null if it has none. Of a repeated key the last
// counts. An error starts with "line N: " and quotes nothing of the text, which may be secret.
Result<json::value> parse_yaml(std::string_view text);

// What YAML 1.1 makes of a scalar without quotes: "no" is false, "1.10" and "0x1F" are numbers.
json::value type_plain_scalar(std::string_view text);

// In block style, with every string that could be taken for anything else in quotes.
std::string to_yaml(const json::value& value);

}  // namespace nodemark
