// An agent's rules, with the release of what earlier settings left on its node.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "plan/rule_set.h"

namespace nodemark {

// Only the claims that the node has when it is first seen are released, and only once. Any that
// come later are those of a second agent with other settings, which would put them back for ever.
class AgentRules {
 public:
  AgentRules(std::vector<Rule> rules, bool releases);

  // Takes in each state of the node. Says whether `current` has changed.
  bool follow(const Node& node);
  RuleSet current() const;

 private:
  std::vector<Rule> rules_;
  std::optional<std::set<Atom>> left_over_;  // Absent until the node is seen.
};

}  // namespace nodemark
