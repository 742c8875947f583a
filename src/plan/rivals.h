// Two processes with different versions of one rule would rewrite each other's marks for ever. Each
// sees that when it has to write a ledger that it had already written.
#pragma once

#include <unordered_map>

#include "plan/planner.h"

namespace nodemark {

class RivalDetector {
 public:
  // Takes in each write. Says whether this process should now give way. Of two that are alike, one
  // does at once, and the other only if the rewriting goes on.
  bool must_yield(const Node& before, const NodePlan& written);

 private:
  struct Written {
    LedgerText ledger;
    int times = 0;
  };
  std::unordered_map<Atom, Written> by_node_;  // By uid.
};

}  // namespace nodemark
