// What the evictor and the placement watcher ask of the reconciler, and tell it.
#include <algorithm>

#include "control/reconciler.h"
#include "kube/nodes.h"

namespace nodemark {

// A sweep that is still to come may take the task away.
bool Reconciler::may_evict(const DrainTask& task) const {
  return may_write() && (task.disruption.cannot_wait(now()) || (sure() && planned()));
}

// A dead connection looks like a quiet one, so the caches alone are no grounds to disrupt a node.
Task<bool> Reconciler::confirm_rule(Atom source) {
  bool confirmed = sure();
  if (confirmed && rule_origin.confirm) confirmed = co_await rule_origin.confirm(source);
  if (confirmed && budget_cache_) confirmed = co_await budget_cache_->confirm();
  co_return confirmed;
}

Task<bool> Reconciler::confirm(Atom node, Atom source) {
  const bool confirmed = co_await confirm_rule(source);
  if (!confirmed) co_return false;
  co_return co_await node_recheck_(node);
}

// If the node has changed it is planned again, and its tasks with it.
Task<bool> Reconciler::read_afresh(Atom name) {
  const kube::CallOptions options{.urgent = true};
  kube::Reply<Node> fresh = co_await kube::get_node(api_, name, options);
  const Node* known = find(name);
  if (known == nullptr) co_return false;
  if (!fresh) {
    report_failure(fresh.error());
    if (fresh.error().code == 404) spawn(check_absence(name, known->uid));
    co_return false;
  }
  store(std::move(*fresh));
  co_return true;
}

void Reconciler::stepped(const Atom& node, const DrainTask& task, const DrainStep& step) {
  TrackedNode* tracked = store_.find(node);
  if (tracked == nullptr) return;
  if (!step.unrecorded.empty()) {
    // An agent does not know the other nodes.
    const std::vector<FleetNode> nodes = only_node().empty() ? fleet() : std::vector<FleetNode>();
    std::set<Owner> move, stay;
    for (const Pod* pod : step.unrecorded) {
      if (move.contains(pod->owner()) || stay.contains(pod->owner())) continue;
      ((nodes.empty() ? !is_pinned(pod->nodes) : can_move(*pod, nodes)) ? move : stay)
          .insert(pod->owner());
    }
    return placements_.count({node, tracked->node.uid}, task.source, move, stay);
  }
  take_step(task, step, tracked->grants, tracked->results);
  reconsider(*tracked, task.evicts_from == Time::max() ? Lane::kBulk : Lane::kPrompt);
}

void Reconciler::evicted(const Atom& node, const DrainTask& task, const Pod& pod) {
  const Node* known = find(node);
  if (on_evicted && known != nullptr) on_evicted(*known, task, pod);
}

void Reconciler::end_placement(const NodeId& id, const Placement& placement) {
  if (const auto gone = departed_.find(id); gone != departed_.end()) {
    Report report = *gone->second.report;
    std::erase(report.placements, placement);
    const std::optional<Report> left = departure_report(report, now());
    placements_.assign(id, left.value_or(Report()));
    if (left) {
      gone->second.report = std::make_shared<const Report>(*left);
    } else {
      departed_.erase(gone);
    }
    return on_fleet_changed(true);
  }
  if (TrackedNode* tracked = store_.find(id.first)) {
    make_entry(tracked->results, placement.source).placed = placement.since;
    reconsider(*tracked, Lane::kPrompt);
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the entry that holds the id may be erased.
void Reconciler::review_departure(NodeId id) {
  TrackedNode& gone = departed_.at(id);
  Report report = *gone.report;
  report.concerns.clear();
  placements_.annotate(id, report);
  gone.report = std::make_shared<const Report>(report);
  on_fleet_changed(false);
  // `done` finds such a wait in a NodeRule's status. Any other ends where it would need that.
  for (const Concern& concern : report.concerns) {
    if (kind_of(concern.source) != SourceKind::kNodeRule || rules_.find(concern.source) == nullptr)
      end_placement(id, entry_of(&report.placements, concern.source));
  }
}

void Reconciler::recall_departure(const Atom& source, const Departure& departure) {
  const NodeId id{departure.node, departure.uid};
  const auto known = departed_.find(id);
  Report last = known != departed_.end() ? *known->second.report : Report();
  const Placement wait = entry_of(&last.placements, source);
  if (!wait.source.empty() && departure.done) end_placement(id, wait);
  if (!wait.source.empty() || departure.done) return;
  last.placements.push_back({source, departure.since, departure.displaced});
  last.outcomes.insert(std::ranges::upper_bound(last.outcomes, source, {}, &Outcome::source),
                       {.source = source, .known = true, .picked = true});
  see_off({known != departed_.end() ? known->second.node : Node{id.first, id.second},
           std::make_shared<const Report>(std::move(last))});
}

PlacementWatcher::Handlers Reconciler::placement_handlers() {
  const auto counted = [this](const Atom& name, const Atom& source,
                              std::vector<Displaced> displaced) {
    TrackedNode* tracked = store_.find(name);
    if (tracked == nullptr) return;
    make_entry(tracked->results, source).displaced = std::move(displaced);
    reconsider(*tracked, Lane::kPrompt);
  };
  const auto concerns_changed = [this](const NodeId& id) {
    departed_.contains(id) ? review_departure(id) : touch(id.first);
  };
  return {.counted = counted,
          .placed = std::bind_front(&Reconciler::end_placement, this),
          .concerns_changed = concerns_changed,
          .failed = std::bind_front(&Reconciler::report_failure, this)};
}

}  // namespace nodemark
