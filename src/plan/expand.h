// The marks that one rule wants on one node.
#pragma once

#include <vector>

#include "plan/report.h"

namespace nodemark {

struct Wish {
  MarkKey key;
  MarkValue value;  // Absent to remove it.
  bool only_if_absent = false;
};

// One wish for each key, the cordon included. A mark that reads a field that the node lacks is
// left out; one that expands to something invalid or refused is also added to `concerns`.
std::vector<Wish> expand_marks(const Rule& rule, const Node& node, std::vector<Concern>& concerns);

}  // namespace nodemark
