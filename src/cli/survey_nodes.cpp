#include <algorithm>
#include <set>

#include "base/text.h"
#include "cli/explanations.h"
#include "cli/report_table.h"
#include "cli/terminal.h"
#include "fleet/messages.h"
#include "fleet/status.h"
#include "plan/expand.h"

namespace nodemark::cli {
namespace {

struct TaintUse {
  Taint taint;
  std::int64_t nodes = 0;
  std::set<Atom> holders;
};
using TaintUses = std::map<std::string, TaintUse>;

json::object survey_node(const Node& node, Holders holders, Time now, TaintUses& uses) {
  json::array taints, notices;
  for (const Taint& taint : node.taints) {
    const std::set<Atom>& sources = holders[MarkKey::taint(taint.key, taint.effect)];
    json::object entry = taint_as_json(taint);
    entry["heldBy"] = text_list(sources);
    taints.push_back(std::move(entry));
    TaintUse& use = uses.try_emplace(to_string(taint), TaintUse{taint}).first->second;
    ++use.nodes;
    use.holders.insert(sources.begin(), sources.end());
  }
  for (const NoticeKind kind : active_notice_kinds(node, now))
    notices.emplace_back(to_string(kind));
  return {{"name", node.name.view()},       {"status", node_status(node)},
          {"cordoned", node.unschedulable}, {"cordonedBy", text_list(holders[MarkKey::cordon()])},
          {"taints", std::move(taints)},    {"notices", std::move(notices)}};
}

// A row for each taint, each with the node's name, so that grep finds both together.
void add_rows(JsonView node, const std::string& name, std::vector<Row>& rows) {
  const std::size_t first = rows.size();
  const auto add = [&](std::string_view mark, JsonView held_by) {
    rows.push_back({name, node["status"].string(), std::string(mark), cell_text(held_by),
                    cell_text(node["notices"])});
  };
  for (const JsonView taint : node["taints"].items()) add(taint["taint"].text(), taint["heldBy"]);
  if (!node["cordonedBy"].items().empty()) add("<cordon>", node["cordonedBy"]);
  if (rows.size() == first) add("<none>", {});
}

// Nodes that differ only in name share their rows, if there are more than a few.
void add_groups(JsonView nodes, std::vector<Row>& rows) {
  constexpr std::size_t kFew = 3;
  std::map<std::vector<Row>, std::vector<std::string>> names;
  std::vector<const std::vector<std::string>*> group_of;
  for (const JsonView node : nodes.items()) {
    std::vector<Row> looks;
    add_rows(node, "", looks);
    std::vector<std::string>& group = names[looks];
    group.push_back(node["name"].string());
    group_of.push_back(&group);
  }
  auto group = group_of.begin();
  for (const JsonView node : nodes.items()) {
    const std::vector<std::string>& alike = **group++;
    if (alike.size() <= kFew) add_rows(node, node["name"].string(), rows);
    if (alike.size() > kFew && alike.front() == node["name"].text())
      add_rows(node, some_of(alike, 1), rows);
  }
}

}  // namespace

std::string node_status(const Node& node) {
  return cat(node.ready() ? "Ready" : "NotReady", node.unschedulable ? ",SchedulingDisabled" : "");
}

Holders holders_of(const RuleSet& rules, const Node& node, const NodePlan& plan) {
  Holders holders;
  if (!plan.ledger_before) return holders;
  for (const auto& [key, holding] : plan.ledger_before->marks) {
    for (const Claim& claim : holding.claims) {
      if (claim.value == get_mark(node, key)) holders[key].insert(claim.source);
    }
  }
  for (const Outcome& outcome : plan.report.outcomes) {
    const Rule* rule = rules.find(outcome.source);
    if (!outcome.in_force || rule == nullptr) continue;
    for (const Wish& wish : expand_marks(*rule, plan.after).wishes) {
      if (wish.value && wish.value == get_mark(node, wish.key))
        holders[wish.key].insert(rule->source);
    }
  }
  return holders;
}

json::value survey_nodes(const RuleSet& rules, std::span<const Node> nodes,
                         std::vector<std::string> warnings, Time now) {
  json::array entries, taints;
  TaintUses uses;
  NodeSample unreadable;
  for (const Node& node : nodes) {
    const NodePlan plan = plan_node(rules, node, {.now = now});
    if (!plan.ledger_before) unreadable.add(node.name, plan.report.concerns.front().message);
    entries.push_back(survey_node(node, holders_of(rules, node, plan), now, uses));
  }
  if (unreadable.count > 0) {
    warnings.push_back(describe_unreadable_ledgers(unreadable));
  }
  for (const auto& [text, use] : uses) {
    json::object entry = taint_as_json(use.taint);
    entry["nodes"] = use.nodes;
    entry["heldBy"] = text_list(use.holders);
    taints.push_back(std::move(entry));
  }
  return json::object{{"nodes", std::move(entries)},
                      {"taints", std::move(taints)},
                      {"warnings", text_list(warnings)}};
}

std::string describe_survey(JsonView survey, bool each_node) {
  std::vector<Row> rows{{"NAME", "STATUS", "TAINT", "HELD BY", "NOTICES"}};
  if (each_node) {
    for (const JsonView node : survey["nodes"].items()) add_rows(node, node["name"].string(), rows);
  } else {
    add_groups(survey["nodes"], rows);
  }
  if (std::all_of(rows.begin() + 1, rows.end(), [](const Row& row) { return row.back() == "-"; })) {
    for (Row& row : rows) row.pop_back();
  }
  return cat(rows.size() > 1 ? format_table(rows) : "No nodes found.\n",
             table_section("Taints", survey["taints"],
                           {{"TAINT", "taint"}, {"NODES", "nodes"}, {"HELD BY", "heldBy"}}),
             list_section("Needs attention", survey["warnings"]));
}

}  // namespace nodemark::cli
