// A rollout that is renamed goes on where it was: no node has its turn twice, and one that is in a
// turn keeps its place.
#pragma once

#include "plan/rule_set.h"

namespace nodemark {

// Long enough for Argo CD or Flux to create a rule's new name and delete its old one.
inline constexpr Duration kRenameTime = 10s;

// Gives all that the ledger has of a lost rollout to a rule that does the same work on this node.
void follow_renames(Ledger& ledger, const Node& node, const RuleSet& rules, Time now);

// Until when a new rollout waits for an older one that does the same work to be deleted, since a
// GitOps tool may create the new name first.
std::optional<Time> rename_possible_until(const Rule& rule, const RuleSet& rules, Time now);

}  // namespace nodemark
