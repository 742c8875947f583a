// The reconciler's work on one node: plan it, queue it, write it.
#include <algorithm>

#include "base/log.h"
#include "base/metrics.h"
#include "control/announce.h"
#include "control/reconciler.h"
#include "model/keys.h"

namespace nodemark {
namespace {

metrics::Counter plans("nodemark_plans_total", "Times that a node was planned.");

constexpr Duration kPauseInDoubt = 250ms;

bool is_about_to_disrupt(const Report& report) {
  const auto is_ordinary = [](const DrainTask& task) {
    return !task.disruption.urgent && task.evicts_from != Time::max();
  };
  return std::ranges::any_of(report.tasks, is_ordinary) ||
         std::ranges::any_of(report.requests, &DisruptionRequest::may_disrupt);
}

// The sources for which the write cordons the node, ends pods or orders a reboot.
std::set<Atom> disrupters_in(const NodePlan& plan, const DrainResults& results) {
  std::set<Atom> sources;
  for (const Change& change : plan.changes) {
    const bool after_evictions =
        change.key.kind == MarkKind::kLabel && entry_of(&results, change.source).finished;
    if (after_evictions ||
        (change.to && (change.key.kind == MarkKind::kCordon || change.key.evicts())))
      sources.insert(change.source);
  }
  for (const auto& [source, state] : plan.ledger_after.progress) {
    if (state.shown_phase() == Phase::kRebooting) sources.insert(source);
  }
  return sources;
}

// A write may be planned on an old view, or land late. Most are put right by the next one, but not
// those that end pods, let pods in, or take a place under the brake.
kube::Guard guard_for(const NodePlan& plan) {
  const auto is_grave = [](const Change& change) {
    const MarkKey& key = change.key;
    return key.kind == MarkKind::kCordon || key.evicts() ||
           (key.kind == MarkKind::kTaint && !change.to);
  };
  const bool grave = std::ranges::any_of(plan.changes, is_grave) ||
                     std::ranges::any_of(plan.ledger_after.progress, [](const auto& entry) {
                       return entry.second.phase != Phase::kNone;
                     });
  return grave ? kube::Guard::kGrounds : kube::Guard::kMarks;
}

}  // namespace

Reconciler::Planned Reconciler::plan(const TrackedNode& tracked, Time now) {
  static const RuleSet kNoRules;
  const Node& node = tracked.node;
  const MarkValue notices = node.annotations.get(kNoticesAnnotation);
  const Briefing briefing =
      notice_source != nullptr ? notice_source->brief(node, now) : Briefing{notices};
  const auto withheld = tracked.backoff ? tracked.backoff->withheld(now) : std::vector<MarkKey>();
  PlanContext context{.now = now,
                      .mode = options_.mode,
                      .daemon_sets = daemon_sets(),
                      .notice_rules = briefing.rules,
                      .notice_prefixes = briefing.prefixes,
                      .withheld = withheld,
                      .budgets = budgets_.readable,
                      .memory = &memory_,
                      .previous = tracked.report.get(),
                      .grants = &tracked.grants,
                      .results = &tracked.results,
                      .expects_verdict = expects_verdicts_ && briefing.rules.empty() &&
                                         briefing.notices == notices};
  if (daemon_sets_) {
    context.pods = daemon_sets_->pods_on(node.name);
    context.unread = daemon_sets_->unread();
  }
  plans.add();
  std::optional<Node> noticed;
  if (briefing.notices != notices)
    noticed.emplace(node).annotations.set(kNoticesAnnotation, briefing.notices);
  // Notices need not wait for what rules do.
  NodePlan planned =
      plan_node(has_inputs() ? rules_ : kNoRules, noticed ? *noticed : node, context);
  planned.writes = planned.writes || noticed;
  keep_earliest(planned.replan_at, briefing.replan_at);
  const auto is_urgent = [&](const Rule& rule) { return rule.disruption.cannot_wait(now); };
  return {std::move(planned), std::ranges::any_of(briefing.rules, is_urgent)};
}

// Plans the node, and has everything but the write follow the plan: evictions, alarms and the
// report.
Reconciler::Planned Reconciler::replan(TrackedNode& tracked) {
  const Time now = this->now();
  const Node& node = tracked.node;
  Planned planned = plan(tracked, now);
  NodePlan& next = planned.plan;
  if (tracked.backoff) {
    if (planned.urgent) tracked.backoff->hurry();
    tracked.backoff->annotate(next, now);
    if (tracked.backoff->empty()) tracked.backoff.reset();
  }
  drop_spent(next.report, tracked.grants, tracked.results);

  static const Report kNothing;
  const bool active = may_write();
  const Report& to_do = active && !dry_run() ? next.report : kNothing;
  if (options_.mode == PlanContext::Mode::kLive && is_about_to_disrupt(to_do)) follow_budgets();
  const NodeId id{node.name, node.uid};
  evictor_.assign(node.name, to_do.tasks);
  placements_.assign(id, to_do);
  evictor_.annotate(node.name, next.report);
  placements_.annotate(id, next.report);
  alarms_.set(node.name, next.replan_at);
  if (next.replan_at && next.replan_at == alarms_.next()) alarm_set_.notify_all();
  if (next.report != *tracked.report) {
    if (active) announce_report(node, *tracked.report, next.report, events_);
    if (active) announce_turns(node, halts_in(*tracked.report, next.report));
    const bool asks =
        (!next.report.requests.empty() && next.report.requests != tracked.report->requests) ||
        std::ranges::count(next.report.outcomes, true, &Outcome::in_turn) <
            std::ranges::count(tracked.report->outcomes, true, &Outcome::in_turn);
    store_.set_report(tracked, next.report);
    on_fleet_changed(asks);
  }
  if (active && notice_source != nullptr) notice_source->planned(node, next);
  return planned;
}

void Reconciler::announce_turns(const Node& node, std::span<const TurnStep> steps) {
  for (const TurnStep& step : steps) {
    announce_turn_step(node, step, events_);
    if (on_turn_step) on_turn_step(node, step);
  }
}

void Reconciler::reconsider(TrackedNode& tracked, Lane lane) {
  const Planned planned = replan(tracked);
  if (planned.plan.writes && may_write_to(tracked))
    enqueue(tracked.node.name, planned.urgent ? Lane::kUrgent : lane);
}

bool Reconciler::may_write_to(const TrackedNode& tracked) const {
  return may_write() && (!tracked.backoff || tracked.backoff->may_write(now()));
}

void Reconciler::enqueue(const Atom& name, Lane lane) {
  queue_.add(name, lane);
  if (lane == Lane::kUrgent) urgent_queued_.notify_one();
  if (lane != Lane::kBulk) prompt_queued_.notify_one();
  bulk_queued_.notify_one();
}

Task<> Reconciler::work(Lane worst) {
  Signal& queued = worst == Lane::kBulk     ? bulk_queued_
                   : worst == Lane::kPrompt ? prompt_queued_
                                            : urgent_queued_;
  for (;;) {
    const std::optional<WorkQueue::Item> item = queue_.take(worst);
    if (!item) {
      co_await queued.wait();
      continue;
    }
    const SteadyTime began = steady_now();
    co_await reconcile(item->name);
    queue_.done(*item);
    rest_between_turns(rest_after_write(steady_now() - began, queue_, evictor_.nodes() > 0));
    if (worst != Lane::kBulk && !queue_.idle()) bulk_queued_.notify_one();
    if (queue_.idle()) on_fleet_changed(false);
  }
}

Task<> Reconciler::reconcile(Atom name) {
  TrackedNode* tracked = store_.find(name);
  if (tracked == nullptr) co_return;
  const Planned planned = replan(*tracked);
  if (!planned.plan.writes || !may_write_to(*tracked)) co_return;
  if (dry_run()) co_return log_changes("dry run: would change", name, planned.plan.changes);

  const Node before = tracked->node;
  const std::set<Atom> disrupters =
      planned.urgent ? std::set<Atom>() : disrupters_in(planned.plan, tracked->results);
  const int inputs = inputs_version_;
  bool confirmed = true;
  for (const Atom& source : disrupters) {
    if (confirmed) confirmed = co_await confirm_rule(source);
  }
  const kube::CallOptions options{
      planned.urgent, [&] {
        return may_write() &&
               (disrupters.empty() || (confirmed && sure() && inputs == inputs_version_));
      }};
  // With no rule, as in `nodemark release`, nothing that the node shows could change the answer.
  const bool has_grounds = !rules_.rules().empty() || notice_source != nullptr;
  const kube::Guard guard = has_grounds ? guard_for(planned.plan) : kube::Guard::kMarks;
  WriteResult result = co_await write_node(api_, before, planned.plan, guard, options);

  if (std::holds_alternative<Written>(result)) {
    announce_write(before, planned.plan, events_, now());
    announce_turns(before, turn_steps_in(planned.plan, rules_, now()));
    if (on_written) on_written(before, planned.plan);
  }
  tracked = store_.find(name);
  if (tracked != nullptr && tracked->node.uid == before.uid)
    take_result(*tracked, before, planned.plan, std::move(result));
}

void Reconciler::take_result(TrackedNode& tracked, const Node& before, const NodePlan& plan,
                             WriteResult result) {
  const Atom& name = before.name;
  auto* written = std::get_if<Written>(&result);
  if (written != nullptr) {
    // An admission webhook may undo a write, or any part of it, and still let it succeed.
    if (written->node.version == before.version) {
      tracked.backoff_or_new().failed("admission undoes the change", true, now());
    } else if (tracked.backoff || !plan.repairs.empty()) {
      tracked.backoff_or_new().written(plan, now());
    }
    store(std::move(written->node));
  } else if (auto* overtaken = std::get_if<Overtaken>(&result)) {
    store(std::move(overtaken->node));
  } else if (const auto* marks = std::get_if<MarksRefused>(&result)) {
    for (const auto& [change, failure] : marks->refusals) {
      log::warn("mark refused",
                {{"node", name}, {"mark", describe(change.key)}, {"error", failure.message}});
      tracked.backoff_or_new().refused(change, failure.message, now());
    }
  } else {
    const auto& [failure, refused] = std::get<WriteFailed>(result);
    // By the next try, the pods may not be as the evictor left them.
    for (DrainResult& drain : tracked.results) {
      if (drain.finished && !drain.finished->disruption.urgent) drain.finished.reset();
    }
    if (!tracked.results.empty()) evictor_.assign(name, {});
    if (failure.withdrawn) {
      alarms_.set(name, now() + kPauseInDoubt);
      return alarm_set_.notify_all();
    }
    log::warn("write failed", {{"node", name}, {"error", failure.message}});
    tracked.backoff_or_new().failed(failure.message, refused, now());
    if (failure.code == 404) spawn(check_absence(name, before.uid));
  }
  if (written == nullptr || tracked.backoff) reconsider(tracked, Lane::kPrompt);
}

// The watch tells of a deletion within moments. If it does not, it has missed that, and maybe more.
Task<> Reconciler::check_absence(Atom name, Atom uid) {
  co_await sleep_for(1s);
  const Node* node = find(name);
  if (node == nullptr || node->uid != uid || !current()) co_return;
  log::warn("the server has no such node; reading everything again", {{"node", name}});
  api_.doubt(kube::Doubt::kContents);
}

}  // namespace nodemark
