#pragma once

#include "formats/rules.h"

namespace nodemark {

// The rule as a NodeRule object. It covers what older formats and exports can hold: nodes, a
// pick's count, `when.taints`, marks other than kRetaint, cordon, priority, keep and dry run.
json::object write_node_rule(std::string_view name, const Rule& rule);

}  // namespace nodemark
