// The rules in the files that `-f` names.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/object_files.h"

namespace nodemark {

struct FileRule {
  Rule rule;         // Its source is the one that it would have in a cluster, or in an agent.
  std::string name;  // The last part of the source. Rules of different kinds may share one.
  Finding place;     // The object that it came from, with no problem in it.
  const RuleKind* kind = nullptr;  // Null for an item of labeltainter.
  json::value object;              // Null for the same.
};

struct RuleFiles : Findings {
  std::vector<FileRule> rules;  // The valid ones, in the order written. No source comes twice.
  std::vector<NodeBudget> budgets;
  std::vector<json::value> budget_objects;  // The same, as written.
};

// Takes every kind of rule, NodeBudgets and labeltainter's ConfigMap, and passes over the objects
// of other API groups. Files that hold no rule at all are a problem.
RuleFiles read_rule_files(std::span<const std::string> arguments, bool recursive = false);

// The kind of rule that the object is, if any.
const RuleKind* rule_kind_of(const FileObject& object);

bool is_node_budget(const FileObject& object);

}  // namespace nodemark
