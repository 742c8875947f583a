// What a node is born with. A wrong answer here would stop every node from registering, whatever
// the webhook's failure policy, so the planner's result is checked again before it is sent.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "plan/disruption.h"
#include "plan/rule_set.h"

namespace nodemark::webhook {

struct Birthmarks {
  std::string patch;  // Empty if the node stays as it is.
  std::size_t changes = 0;
  std::optional<Error> withheld;  // Why the rules' marks are left to the controller.
};

// What the process that answers knows of the cluster.
struct Knowledge {
  const RuleSet* rules = nullptr;       // Null until they, and the DaemonSets, have been read.
  const FleetMemory* memory = nullptr;  // Has the holds, if there are any.
  // Given for a Node that registers again. It may still have their pods, so it keeps the labels
  // that they need.
  std::span<const DaemonSet> daemon_sets;
};

// Drops the ledger and every other record of nodemark's that the node brought, then applies the
// rules.
Birthmarks mark_at_birth(const Knowledge& known, Node node, Time now);

// Whether the API server would take `after` from a kubelet, given that it would take `before`.
Result<> check_admissible(const Node& before, const Node& after);

}  // namespace nodemark::webhook
