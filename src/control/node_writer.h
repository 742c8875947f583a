// Sends one plan to the API server and finds out what became of it.
#pragma once

#include <variant>
#include <vector>

#include "kube/api.h"
#include "kube/patch.h"
#include "plan/planner.h"

namespace nodemark {

struct Written {
  Node node;
};

// The node was no longer as the plan took it to be.
struct Overtaken {
  Node node;
};

struct MarksRefused {
  std::vector<std::pair<Change, kube::Failure>> refusals;
};

struct WriteFailed {
  kube::Failure failure;
  bool refused = false;  // Trying again will not help until someone acts.
};

using WriteResult = std::variant<Written, Overtaken, MarksRefused, WriteFailed>;

// If the server refuses the write, dry runs tell whether only some of its marks are to blame.
Task<WriteResult> write_node(kube::Api& api, const Node& before, const NodePlan& plan,
                             kube::Guard guard, const kube::CallOptions& options);

}  // namespace nodemark
