// A hold by hand is an ordinary NodeRule, made by `drain` or `cordon` and ended by `uncordon`.
#pragma once

#include "control/rules/stored_rules.h"

namespace nodemark::cli {

struct HandHold {
  std::vector<Atom> nodes;
  std::string reason, author;
  bool drain = false, delete_local_data = false, allow_stranding = false;
  std::optional<Time> expires;
};

// Its name depends only on the nodes.
json::object rule_for(const HandHold& hold);
// The rule's `spec.nodes`.
json::object selector_for(std::span<const Atom> nodes);
// Empty unless the rule is such a hold.
std::vector<Atom> nodes_held_by_hand(const StoredRule& stored);

// With a generation, only if the rule still has it: someone may have made a new hold of it.
Task<kube::Reply<>> delete_rule(kube::Api& api, RuleAddress address,
                                std::optional<std::int64_t> generation = {});

}  // namespace nodemark::cli
