// The answers of `nodes` and `explain`, as `-o json` prints them and as text. No I/O.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "model/ledger.h"
#include "plan/planner.h"

namespace nodemark::cli {

// As the STATUS column of `kubectl get nodes`.
std::string node_status(const Node& node);

// For each mark, the sources that want it as it now is. The ledger names only those that changed
// it, so the rules that `plan` shows in force are asked too.
using Holders = std::map<MarkKey, std::set<Atom>>;
Holders holders_of(const RuleSet& rules, const Node& node, const NodePlan& plan);

// `warnings` are shown with those about the nodes themselves.
json::value survey_nodes(const RuleSet& rules, std::span<const Node> nodes,
                         std::vector<std::string> warnings, Time now);
std::string describe_survey(JsonView survey, bool each_node);

// The cluster's rules, as far as they could be read.
struct KnownRules {
  RuleSet rules;
  std::map<Atom, std::string> invalid;    // By source: the first problem.
  std::map<Atom, std::string> not_ready;  // By source: the message of its status.
};

// `plan` is the node's under `known.rules`.
json::value explain_node(const Node& node, const KnownRules& known, const NodePlan& plan, Time now);
std::string describe_node(JsonView explanation);

// `report` is that of the pod's node; empty if it has none.
json::value explain_pod(const Pod& pod, std::span<const Node> nodes, const Report& report);
std::string describe_pod(JsonView explanation);

}  // namespace nodemark::cli
