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

struct Expansion {
  std::vector<Wish> wishes;  // One for each key, the cordon included.
  // The rule's marks that expand to something invalid or refused, with a concern for each.
  std::vector<const MarkSpec*> skipped;
  std::vector<Concern> concerns;
};

// A mark that reads a field that the node lacks is left out.
Expansion expand_marks(const Rule& rule, const Node& node);

}  // namespace nodemark
