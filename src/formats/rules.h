// A stored rule object of any kind, compiled to the one Rule.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "model/node_budget.h"
#include "model/rule.h"

namespace nodemark {

struct RuleKind {
  std::string_view group, version, kind, plural;
  bool namespaced = false;

  std::string api_version() const { return cat(group, "/", version); }
};
inline constexpr RuleKind kNodeRule{"nodemark.io", "v1", "NodeRule", "noderules"};
inline constexpr RuleKind kNodeLabeler{"kubebuilder.kube.node.labeler.io", "v1alpha1",
                                       "NodeLabeler", "nodelabelers", true};
inline constexpr RuleKind kLabeler{"labeler.barpilot.io", "v1alpha1", "Labeler", "labelers"};
inline constexpr RuleKind kNodeBudget{"nodemark.io", "v1", "NodeBudget", "nodebudgets"};
inline constexpr std::array kRuleKinds{&kNodeRule, &kNodeLabeler, &kLabeler};

struct Problem {
  std::string field;  // Such as "spec.set.taints[0].effect".
  std::string what;   // Quotes what was given, and says how to fix it.
};

// "field: what".
std::string to_string(const Problem& problem);

struct CompiledRule {
  Rule rule;                      // If there are problems, only its source and birth hold.
  std::vector<Problem> problems;  // Every mistake, not only the first.
  std::vector<Problem> ignored;   // Fields of an older format that are reported, not obeyed.
};

// The source is "KIND/NAME" or "KIND/NS/NAME", and the birth is the creationTimestamp if any.
CompiledRule compile_rule(const RuleKind& kind, JsonView object);

struct CompiledBudget {
  NodeBudget budget;  // If there are problems, only its name holds.
  std::vector<Problem> problems;
};

CompiledBudget compile_budget(JsonView object);

// The empty lists and maps that leave a NodeRule or NodeBudget wider than its author may think.
// They are refused where one is written. One that a cluster has stored keeps its meaning.
std::vector<Problem> find_widening_blanks(JsonView object);

}  // namespace nodemark
