#include "plan/planner.h"

#include <algorithm>

#include "base/text.h"
#include "model/keys.h"
#include "model/notice.h"
#include "plan/fallback.h"
#include "plan/gate.h"
#include "plan/needs.h"
#include "plan/phase.h"
#include "plan/rename.h"
#include "plan/select.h"
#include "plan/stage.h"
#include "plan/trust.h"

namespace nodemark {
namespace {

bool is_reserved(const MarkKey& key) {
  return !is_own_record(key) && !check_not_reserved_if_absent(key.kind, key.name);
}

Draft starting_point(const Node& node, const Ledger& stored, const RuleSet& rules,
                     const PlanContext& context) {
  Draft start{node, came_with_node(stored, node) ? believed(stored, node, rules, context) : stored};
  if (context.mode == PlanContext::Mode::kRegistration)
    start.node.birth = {context.now, UINT64_MAX};
  std::erase_if(start.ledger.marks, [](const auto& entry) {
    return entry.second.claims.empty() || is_reserved(entry.first);
  });
  follow_renames(start.ledger, node, rules, context.now);
  for (auto& [source, state] : start.ledger.progress) {
    if (state.awaits_placement() && context.result(source).placed == state.since)
      state.displaced.clear();
  }
  return start;
}

void apply_change(const Change& change, const Ledger& stored, NodePlan& plan) {
  set_mark(plan.after, change.key, change.to);
  plan.changes.push_back(change);
  const Holding* old = stored.find(change.key);
  if (old == nullptr) return;
  if (old->winner().value == change.to) plan.repairs.push_back(change.key);
  if (!old->was_added || change.to != old->was) return;
  for (Taint& taint : plan.after.taints) {
    if (MarkKey::taint(taint.key, taint.effect) == change.key) taint.added = old->was_added;
  }
}

// The sources for which the ledger has changed.
void add_rerecorded(const Ledger& from, const Ledger& to, std::set<Atom>& sources) {
  for (const auto& [key, holding] : from.marks) {
    const Holding* other = to.find(key);
    for (const Claim& claim : holding.claims) {
      if (other == nullptr || std::ranges::count(other->claims, claim) == 0) {
        sources.insert(claim.source);
      }
    }
  }
  for (const auto& [source, state] : from.progress) {
    if (to.progress_of(source) != state) sources.insert(source);
  }
}

bool is_doomed(const Node& node, const PlanContext& context) {
  if (std::ranges::any_of(context.notice_rules,
                          [](const Rule& rule) { return rule.disruption.urgent; }))
    return true;
  const Result<std::vector<Notice>> notices = read_notices(node);
  return notices && std::ranges::any_of(*notices, [&](const Notice& notice) {
           return notice.urgent() && notice.in_force(node, context.now);
         });
}

Report::Standing standing_of(const Node& node, bool doomed, const RuleSet& rules) {
  using enum Report::Standing;
  if (doomed) return kDoomed;
  if (!rules.known()) return kUnseen;
  return node.find_taint(kUninitializedTaint, Effect::kNoSchedule) != nullptr ? kUninitialized
                                                                              : kInService;
}

// Its receiver may have died, and so never take its marks back.
bool is_of_past_notice(const Atom& source, const Node& node, Time now,
                       std::optional<Time>& replan_at) {
  if (!is_notice_source(source)) return false;
  keep_earliest(replan_at, next_notice_change(node, now));
  const Result<std::vector<Notice>> notices = read_notices(node);
  return notices && std::ranges::none_of(*notices, [&](const Notice& notice) {
           return notice.source() == source && !notice.over(node, now);
         });
}

// Places and counts come from the stored ledger, so that they last until a release has landed.
std::vector<Outcome> outcomes_of(Staged& staged, const Ledger& stored, const RuleSet& rules,
                                 const PlanContext& context) {
  std::map<Atom, Outcome> by_source;
  for (const Atom& source : stored.sources()) by_source[source];
  for (const Match& match : staged.wanted.matches) {
    by_source[match.rule->source] = {.selected = true,
                                     .eligible = match.trigger != Trigger::kOff,
                                     .in_force = match.in_force,
                                     .has_marks = match.has_marks,
                                     .joining = match.joining,
                                     .row = match.row};
  }
  for (const Atom& source : staged.wanted.without_row) by_source[source].lacks_row = true;
  for (const DisruptionRequest& request : staged.requests)
    by_source[request.source].phase = Phase::kWaiting;
  std::vector<Outcome> outcomes;
  outcomes.reserve(by_source.size());
  for (auto& [source, outcome] : by_source) {
    const Progress& state = stored.progress_of(source);
    const Rule* rule = find_rule(source, rules, context);
    outcome.source = source;
    outcome.known = rule != nullptr;
    outcome.picked = state.picked || (staged.wanted.draft.ledger.progress_of(source).picked &&
                                      context.grant(source).member.value_or(false));
    outcome.counted = counts(stored, source, rule, context.now) &&
                      (decides(source, rules, context) ||
                       !is_of_past_notice(source, staged.wanted.draft.node, context.now,
                                          staged.wanted.replan_at));
    outcome.lets_go =
        outcome.counted && !counts(staged.wanted.draft.ledger, source, rule, context.now);
    outcome.outstanding = staged.unfinished.contains(source);
    outcome.in_turn = state.turn.has_value();
    outcome.formerly = state.formerly;
    if (state.shown_phase() != Phase::kNone) outcome.phase = state.shown_phase();
    outcomes.push_back(std::move(outcome));
  }
  return outcomes;
}

void add_gate_concerns(Wanted& wanted, const RuleSet& rules, const PlanContext& context) {
  std::ranges::move(find_deadlocks(wanted.gates, rules, context.daemon_sets),
                    std::back_inserter(wanted.concerns));
  for (const ClosedGate& gate : wanted.gates) {
    if (!gate.timed_out) continue;
    wanted.concerns.push_back(
        {gate.source, Concern::Kind::kBlocked,
         cat("the gate has timed out, and still waits for ", join(gate.waits_for, " and "))});
  }
}

Report report_of(Staged& staged, const Ledger& stored, const RuleSet& rules,
                 const PlanContext& context) {
  Wanted& wanted = staged.wanted;
  add_gate_concerns(wanted, rules, context);
  Report report{.outcomes = outcomes_of(staged, stored, rules, context),
                .concerns = std::move(wanted.concerns),
                .requests = std::move(staged.requests),
                .tasks = std::move(staged.tasks),
                .gates = std::move(wanted.gates)};
  for (const auto& [source, state] : stored.progress) {
    if (state.phase == Phase::kClaimed && state.since &&
        counts(stored, source, nullptr, context.now)) {
      keep_earliest(wanted.replan_at, *state.since + kClaimLifetime);
    }
    if (!state.awaits_placement() || !decides(source, rules, context)) continue;
    report.placements.push_back({source, state.since.value_or(Time()), state.displaced});
  }
  report.former_labels = former_labels(stored, [&](const Atom& source) {
    const Outcome* outcome = report.outcome(source);
    return outcome != nullptr && outcome->phase != Phase::kNone;
  });
  report.narrowed = std::ranges::any_of(stored.marks, [](const auto& entry) {
    const auto& [key, holding] = entry;
    return key.kind == MarkKind::kLabel ? holding.was.has_value()
                                        : closes(key) && holding.winner().value;
  });
  return report;
}

// A new node's marks, a repair, and whatever protects the node go without the fleet's answer.
bool can_wait(const NodePlan& plan, const Staged& staged) {
  const auto protects = [](const Change& change) { return closes(change.key) && change.to; };
  return plan.repairs.empty() && std::ranges::none_of(plan.changes, protects) &&
         std::ranges::none_of(staged.wanted.matches, &Match::joining);
}

NodePlan plan_with(const Ledger& stored, const RuleSet& rules, const Node& node,
                   const PlanContext& context) {
  Draft start = starting_point(node, stored, rules, context);
  const bool doomed = is_doomed(node, context);
  Staged staged = stage(rules, start, doomed, context);
  Draft& after = staged.wanted.draft;
  after.ledger.keep_unknown_members(start.ledger);

  NodePlan plan{node};
  for (const auto& [key, source] : after.movers) {
    const Change change{key, get_mark(node, key), get_mark(after.node, key), source};
    if (change.from == change.to) continue;
    apply_change(change, start.ledger, plan);
    staged.unfinished.insert(source);
  }
  const bool left_over = stored.empty() && !LedgerText::of(node).empty();
  // Demotion is worked out afresh each time, and is no reason to write.
  const bool rerecords =
      after.ledger != stored &&
      (!came_with_node(stored, node) || after.ledger != demoted(stored, rules, context));
  if (!plan.changes.empty() || rerecords || left_over) {
    add_rerecorded(stored, after.ledger, staged.unfinished);
    add_rerecorded(after.ledger, stored, staged.unfinished);
    plan.writes = staged.answered || !context.expects_verdict || !can_wait(plan, staged);
  }
  if (plan.writes) {
    after.ledger.uid = node.uid;
    write_ledger(after.ledger, plan.after);
  }
  plan.report = report_of(staged, start.ledger, rules, context);
  plan.report.standing = standing_of(node, doomed, rules);
  plan.gates_timed_out = std::move(staged.wanted.gates_timed_out);
  plan.replan_at = staged.wanted.replan_at;
  plan.ledger_before = std::move(start.ledger);
  plan.ledger_after = std::move(after.ledger);
  return plan;
}

bool fits(const NodePlan& plan) { return !plan.writes || annotations_fit(plan.after.annotations); }

// The server would refuse all of `full`, so its annotations give way to its other marks.
NodePlan plan_within_limit(const NodePlan& full, const Ledger& stored, const RuleSet& rules,
                           const Node& node, PlanContext context) {
  constexpr std::string_view kCause = "the node's annotations would pass their limit of 256 KiB";
  std::vector<MarkKey> withheld(context.withheld.begin(), context.withheld.end());
  std::vector<Concern> concerns;
  for (const Change& change : full.changes) {
    if (change.key.kind != MarkKind::kAnnotation) continue;
    withheld.push_back(change.key);
    concerns.push_back({change.source, Concern::Kind::kBlocked,
                        cat(describe(change.key), " is left: with the ledger, ", kCause)});
  }
  context.withheld = withheld;
  NodePlan plan = plan_with(stored, rules, node, context);
  if (!fits(plan)) {
    return plan_without_ledger(cat("there is no room for the ledger: ", kCause), plan_with, rules,
                               node, context);
  }
  std::ranges::move(concerns, std::back_inserter(plan.report.concerns));
  return plan;
}

}  // namespace

NodePlan plan_node(const RuleSet& rules, const Node& node, const PlanContext& context) {
  const Result<Ledger> stored = read_ledger(node);
  if (!stored) {
    return plan_without_ledger(
        cat(stored.error().message,
            ", so nothing is changed or taken back; upgrade, or remove the annotation ",
            kLedgerAnnotation,
            LedgerText::of(node).extension ? cat(" and ", kLedgerExtensionAnnotation) : "",
            " to make its marks the node's own"),
        plan_with, rules, node, context);
  }
  NodePlan plan = plan_with(*stored, rules, node, context);
  if (fits(plan)) return plan;
  return plan_within_limit(plan, *stored, rules, node, context);
}

std::optional<std::string> why_not_in_force(const Rule& rule, const NodePlan& plan, Time now) {
  const Outcome* outcome = plan.report.outcome(rule.source);
  if (rule.has_expired(now)) return cat("it expired at ", format_time(rule.expires.value_or(now)));
  if (outcome != nullptr && outcome->lacks_row && rule.table) {
    const Atom key = rule.table->key_of(plan.after);
    return key.empty()
               ? cat("the node gives no value for its table's key, ", to_string(rule.table->key))
               : cat("its table has no row ", quote(key));
  }
  if (outcome == nullptr || !outcome->selected) {
    return why_no_match(rule.nodes, plan.after)
        .value_or("the node matches only through marks that this rule itself leads to");
  }
  if (outcome->in_force) return std::nullopt;
  if (!outcome->eligible) return "the node is selected, but nothing under `when` holds";
  if (rule.gives_nodes_back() && !rule.dry_run && (!rule.pick || outcome->picked))
    return outcome->phase == Phase::kWaiting ? "the node waits for its turn"
                                             : "the node has had its turn, or needs none";
  return rule.dry_run ? "it is a dry run" : "the node is selected, but not picked";
}

}  // namespace nodemark
