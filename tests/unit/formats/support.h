#pragma once

#include <gmock/gmock.h>

#include "base/text.h"
#include "base/yaml.h"
#include "formats/rules.h"
#include "plan/planner.h"

namespace nodemark {

inline CompiledRule compile_spec(const RuleKind& kind, std::string_view spec) {
  return compile_rule(kind, parse_yaml(cat("{metadata: {name: r}, spec: {", spec, "}}")).value());
}

template <typename Reported>
std::vector<std::string> texts(const std::vector<Reported>& reports) {
  std::vector<std::string> all;
  all.reserve(reports.size());
  for (const Reported& report : reports) all.push_back(to_string(report));
  return all;
}

// The node's marks once the rules have run their course, sorted, without the ledger.
inline std::vector<std::string> marks_after(std::vector<Rule> rules, const Node& node) {
  const Node after =
      plan_node(RuleSet(std::move(rules)), node, {.mode = PlanContext::Mode::kEndState}).after;
  std::vector<std::string> marks = texts(after.taints);
  for (const auto& [key, value] : after.labels) marks.push_back(cat(key, "=", value));
  for (const auto& [key, value] : after.annotations) {
    if (!key.view().starts_with("nodemark.io/ledger")) marks.push_back(cat("@", key, "=", value));
  }
  if (after.unschedulable) marks.emplace_back("cordon");
  std::ranges::sort(marks);
  return marks;
}

}  // namespace nodemark
