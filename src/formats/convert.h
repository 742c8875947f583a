// The older formats as NodeRules.
#pragma once

#include <span>
#include <vector>

#include "formats/rule_files.h"

namespace nodemark {

// Its warnings are the differences in meaning, and its problems what no NodeRule can say.
struct Conversion : Findings {
  std::vector<json::value> objects;  // No two share a name. NodeRules come through as they are.
};

Conversion convert_rules(std::span<const FileRule> rules);

}  // namespace nodemark
