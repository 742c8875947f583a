#include "plan/fallback.h"

#include <algorithm>

#include "base/text.h"
#include "plan/needs.h"

namespace nodemark {
namespace {

void add_if_absent(const Change& change, NodePlan& plan) {
  if (!change.to || get_mark(plan.after, change.key)) return;
  set_mark(plan.after, change.key, change.to);
  const auto place = std::ranges::upper_bound(plan.changes, change.key, {}, &Change::key);
  plan.changes.insert(place, {change.key, std::nullopt, change.to, change.source});
}

// `full` is the node's end state, as if it had no ledger.
void add_repelling_taints(const NodePlan& full, const RuleSet& rules, const PlanContext& context,
                          NodePlan& plan) {
  std::map<Atom, std::vector<Change>> by_source;
  for (const Change& change : full.changes) {
    const Rule* rule = rules.find(change.source);
    const Holding* holding = full.ledger_after.find(change.key);
    if (change.key.kind == MarkKind::kTaint && !change.key.evicts() && !change.from &&
        rule != nullptr && !rule->when && holding != nullptr &&
        holding->winner().role == Claim::Role::kMark) {
      by_source[change.source].push_back(change);
    }
  }
  for (const auto& [source, changes] : by_source) {
    Need need;
    for (const Change& change : changes) {
      if (closes(change.key)) need.steps.push_back({change.key, change.to});
    }
    DisruptionRequest request = request_for(source, rules.find(source), need);
    const Grant& grant = context.grant(source);
    if (need.empty() || context.mode != PlanContext::Mode::kLive ||
        kind_of(source) == SourceKind::kAgent ||
        (grant.consents() && grant.request->covers(request))) {
      for (const Change& change : changes) add_if_absent(change, plan);
    } else {
      plan.report.requests.push_back(std::move(request));
    }
  }
}

// Plans the drain as for a node whose ledger has it under way, and keeps what that adds.
void drain_for(const Rule& notice, Planner plan_with, const Node& node, PlanContext context,
               NodePlan& plan) {
  Ledger assumed{.uid = node.uid};
  assumed.set_progress(notice.source, {Phase::kEvicting, notice.birth.time});
  context.notice_rules = std::span(&notice, 1);
  NodePlan drain = plan_with(assumed, RuleSet(), node, context);
  for (const Change& change : drain.changes) {
    if (change.key.kind != MarkKind::kAnnotation) add_if_absent(change, plan);
  }
  std::ranges::move(drain.report.tasks, std::back_inserter(plan.report.tasks));
}

// Whether the damaged ledger may hold the source's disruption of the node.
bool looks_disrupted(const Rule& rule, const Node& node, bool named) {
  const bool disrupts = rule.cordon || rule.drain;
  return disrupts ? node.unschedulable : named && rule.when.has_value();
}

}  // namespace

NodePlan plan_without_ledger(const std::string& cause, Planner plan_with, const RuleSet& rules,
                             const Node& node, const PlanContext& context) {
  PlanContext end_state = context;
  if (context.mode != PlanContext::Mode::kRegistration)
    end_state.mode = PlanContext::Mode::kEndState;
  const NodePlan full = plan_with({}, rules, node, end_state);
  NodePlan plan{node};
  Report& report = plan.report;
  report.standing = full.report.standing;
  report.concerns.push_back({{}, Concern::Kind::kBlocked, cause});
  add_repelling_taints(full, rules, context, plan);
  const auto [core, extension] = LedgerText::of(node);
  const std::string text = cat(core.value_or(Atom()), extension.value_or(Atom()));
  for (const Outcome& outcome : full.report.outcomes) {
    const Atom& source = outcome.source;
    Outcome fallen{source, outcome.known, outcome.selected};
    const Rule& rule = *find_rule(source, rules, context);
    if (rule.disruption.urgent) {
      drain_for(rule, plan_with, node, context, plan);
      fallen.in_force = true;
    } else {
      const bool named = text.find(cat("\"", source, "\"")) != std::string::npos;
      fallen.counted = looks_disrupted(rule, node, named);
      fallen.picked = rule.pick && (named || outcome.has_marks);
      report.concerns.push_back({source, Concern::Kind::kBlocked, cause});
    }
    fallen.outstanding =
        std::ranges::count(plan.changes, source, &Change::source) +
            std::ranges::count(report.tasks, source, &DrainTask::source) +
            std::ranges::count(report.requests, source, &DisruptionRequest::source) >
        0;
    report.outcomes.push_back(std::move(fallen));
  }
  plan.writes = !plan.changes.empty();
  return plan;
}

}  // namespace nodemark
