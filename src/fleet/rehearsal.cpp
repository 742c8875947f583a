#include "fleet/rehearsal.h"

#include <algorithm>

#include "fleet/turns.h"
#include "model/keys.h"
#include "plan/turn.h"

namespace nodemark {
namespace {

using Mode = PlanContext::Mode;
using Reason = RuleStatus::Reason;

// Nodes that are still taking turns after this many rounds are taken to go on doing so.
// A small fleet gets more, since its rounds are cheap.
constexpr std::size_t kMostRounds = 60, kMostNodeRounds = 100000;
constexpr int kMostWrites = 24;  // To one node, between two rounds.

struct Actor {
  RehearsedNode* out = nullptr;
  std::shared_ptr<const Report> report;
  Grants grants;
  DrainResults results;
  std::set<const Pod*> evicted;

  const Node& node() const { return out->end ? *out->end : *out->start; }
};

class Rehearser {
 public:
  Rehearser(const RuleSet& rules, const Cluster& cluster, Time now)
      : rules_(rules), cluster_(cluster), now_(now), memory_(cluster.memory) {
    for (const Node& node : cluster.nodes) out_.nodes[node.name].start = &node;
    for (const Pod& pod : cluster.pods) {
      if (const auto found = out_.nodes.find(pod.node); found != out_.nodes.end())
        found->second.pods.push_back(&pod);
    }
    // The controller has seen every node, so none is joining.
    const auto seen =
        std::make_shared<const Report>(Report{.standing = Report::Standing::kInService});
    for (auto& [name, node] : out_.nodes) actors_[name] = {&node, seen};
  }

  Rehearsal run() && {
    std::vector<Actor*> moving;
    for (auto& [name, actor] : actors_) {
      if (begin(actor)) moving.push_back(&actor);
    }
    out_.at_first = tally(fleet());
    for (Actor* actor : moving) settle(*actor);
    bool going_on = true;
    const std::size_t rounds = kMostRounds + kMostNodeRounds / (actors_.size() + 100);
    for (std::size_t round = 0; going_on && round < rounds; ++round) going_on = take_round();
    if (going_on) add_later_turns();
    for (auto& [name, actor] : actors_) finish(actor, going_on);
    if (going_on) forget_waits();
    return std::move(out_);
  }

 private:
  NodePlan plan(Actor& actor, Mode mode) const {
    std::vector<Pod> pods;
    for (const Pod* pod : actor.out->pods) {
      if (pod->of_daemon_set()) pods.push_back(*pod);
    }
    return plan_node(rules_, actor.node(),
                     {.now = now_,
                      .mode = mode,
                      .daemon_sets = cluster_.daemon_sets,
                      .pods = pods,
                      .budgets = cluster_.node_budgets.readable,
                      .memory = &memory_,
                      .previous = actor.report.get(),
                      .grants = &actor.grants,
                      .results = &actor.results});
  }

  void keep(Actor& actor, Report report) {
    drop_spent(report, actor.grants, actor.results);
    if (!last_report_ || *last_report_ != report)
      last_report_ = std::make_shared<const Report>(std::move(report));
    actor.report = last_report_;
  }

  static void add_changes(const NodePlan& plan, RehearsedNode& node) {
    for (const Change& change : plan.changes) {
      if (is_own_record(change.key) || change.key.name == kWaitingTaint) continue;
      if (change.key.evicts() && change.to) node.passing_taints.push_back(change);
      auto whole = std::ranges::lower_bound(node.changes, change.key, {}, &Change::key);
      if (whole == node.changes.end() || whole->key != change.key)
        whole = node.changes.insert(whole, change);
      *whole = {change.key, whole->from, change.to, change.source};
      if (whole->from == whole->to) node.changes.erase(whole);
    }
  }

  // Says whether the node has more to it than one write that no other node depends on.
  bool begin(Actor& actor) {
    NodePlan first = plan(actor, Mode::kLive);
    const auto has_state = [](const Outcome& outcome) {
      return outcome.phase != Phase::kNone || outcome.picked || outcome.in_turn;
    };
    const auto may_matter = [&](const Change& change) {
      return change.from || change.key.kind == MarkKind::kTaint ||
             (change.key.kind == MarkKind::kLabel && relabelling_matters_);
    };
    const bool simple = first.report.tasks.empty() &&
                        std::ranges::none_of(first.report.outcomes, has_state) &&
                        std::ranges::none_of(first.changes, may_matter);
    if (simple) add_changes(first, *actor.out);
    keep(actor, std::move(first.report));
    return !simple;
  }

  void carry_out(const DrainTask& task, Actor& actor) const {
    make_entry(actor.results, task.source).finished = task;
    if (task.threat.drain) actor.out->drained_by.insert(task.source);
    for (const Pod* pod : actor.out->pods) {
      if (!disrupts(task.threat, *pod, cluster_.daemon_sets)) continue;
      actor.evicted.insert(pod);
    }
  }

  // Whatever a turn waits for comes about, unless it is overdue or paused. Says whether any did.
  bool hurry_turns(Actor& actor, Ledger ledger) const {
    bool any = false;
    for (auto& entry : ledger.progress) {
      Progress& state = entry.second;
      const Rule* rule = rules_.find(entry.first);
      if (rule == nullptr || !state.turn || !state.turn->timed_from ||
          is_overdue(*rule, *state.turn, now_))
        continue;
      any = state.turn->called_done = true;
    }
    if (!any) return false;
    Node node = actor.node();
    write_ledger(ledger, node);
    actor.out->end = std::move(node);
    return true;
  }

  void settle(Actor& actor) {
    for (int writes = 0; writes < kMostWrites; ++writes) {
      NodePlan next = plan(actor, Mode::kLive);
      const bool idle = !next.writes && next.report.tasks.empty() && next.report.placements.empty();
      add_changes(next, *actor.out);
      if (next.writes) actor.out->end = std::move(next.after);
      keep(actor, std::move(next.report));
      if (idle && !hurry_turns(actor, std::move(next.ledger_after))) return;
      for (const DrainTask& task : actor.report->tasks) carry_out(task, actor);
      for (const Placement& placement : actor.report->placements)
        make_entry(actor.results, placement.source).placed = placement.since;
    }
  }

  std::vector<FleetNode> fleet() const {
    std::vector<FleetNode> nodes;
    nodes.reserve(actors_.size());
    for (const auto& [name, actor] : actors_)
      nodes.push_back({&actor.node(), actor.report, &actor.grants});
    return nodes;
  }

  void survey(const std::set<Atom>& names) {
    Survey survey(names, [&](const Atom& name) -> std::optional<FleetNode> {
      const auto found = actors_.find(name);
      if (found == actors_.end()) return std::nullopt;
      return FleetNode{&found->second.node(), found->second.report, &found->second.grants};
    });
    for (const Pod& pod : cluster_.pods) {
      if (!names.contains(pod.node)) continue;
      const auto at = actors_.find(pod.node);
      if (at == actors_.end() || !at->second.evicted.contains(&pod))
        survey.count(pod, cluster_.daemon_sets);
    }
    // There is no telling where an evicted pod has gone, so it counts as one that waits for a node.
    for (const auto& [name, actor] : actors_) {
      for (const Pod* pod : actor.evicted) {
        Pod replacement = *pod;
        replacement.node = {};
        survey.count(replacement, cluster_.daemon_sets);
      }
    }
    std::move(survey).finish(census_, now_);
  }

  // Says whether anything moved.
  bool take_round() {
    const std::vector<FleetNode> nodes = fleet();
    const FleetState state{rules_,  nodes, cluster_.node_budgets, census_,
                           memory_, now_,  cluster_.daemon_sets};
    Decision decision = decide(state);
    if (!decision.picks_only) memory_ = decision.memory;
    std::set<Actor*> granted;
    std::set<Atom> turning;
    for (const NodeGrant& given : decision.grants) {
      Actor& actor = actors_.at(given.node);
      take_grant(given, actor.grants, actor.results, census_);
      granted.insert(&actor);
      const Grant& grant = given.grant;
      if (grant.verdict != Grant::Verdict::kCounted || !grant.request->needs_turn) continue;
      Turns& turns = out_.turns[grant.source];
      (turning.insert(grant.source).second ? turns.emplace_back() : turns.back())
          .push_back(given.node);
    }
    for (Actor* actor : granted) settle(*actor);
    if (!decision.lacks.empty()) survey(decision.lacks);
    const bool moved = !granted.empty() || !decision.lacks.empty();
    if (!decision.picks_only) out_.decision = std::move(decision);
    return moved;
  }

  // Those that the rehearsal did not get to, as if nothing but the rule's own limit bound them.
  void add_later_turns() {
    const std::vector<FleetNode> nodes = fleet();
    for (const Rule& rule : rules_.rules()) {
      const SourceState& state = out_.decision.sources[rule.source];
      if (!out_.turns.contains(rule.source) || state.hold) continue;
      std::vector<Waiter> waiters;
      for (const FleetNode& at : nodes) {
        const DisruptionRequest& request = entry_of(&at.report->requests, rule.source);
        if (request.needs_turn) waiters.push_back({&at, &request});
      }
      sort_by_turn(rule, waiters);
      Turns& turns = out_.turns[rule.source];
      const Node* last = nullptr;
      for (const auto& [at, request] : waiters) {
        const bool joins =
            last != nullptr && turns.back().size() < turns_at_once(rule, state.tally.matched) &&
            group_of(rule, *last) == group_of(rule, *at->node) && !at->node->in_control_plane();
        (joins ? turns.back() : turns.emplace_back()).push_back(at->name());
        last = at->node;
      }
    }
  }

  void finish(Actor& actor, bool going_on) {
    const Report& report = *actor.report;
    for (const Outcome& outcome : report.outcomes) {
      if (outcome.selected && !outcome.eligible) actor.out->dormant.push_back(outcome.source);
    }
    const bool paused =
        std::ranges::count(report.concerns, Concern::Kind::kPaused, &Concern::kind) > 0;
    if (report.requests.empty() && !paused) return;
    actor.out->held =
        paused || std::ranges::any_of(report.requests, [&](const DisruptionRequest& request) {
          const Reason reason = out_.decision.sources[request.source].status.reason;
          return !going_on || reason == Reason::kOverLimit || reason == Reason::kHalted ||
                 reason == Reason::kPaused;
        });
    for (int writes = 0; writes < kMostWrites; ++writes) {
      NodePlan next = plan(actor, Mode::kEndState);
      if (!next.writes && !hurry_turns(actor, std::move(next.ledger_after))) return;
      if (!next.writes) continue;
      add_changes(next, *actor.out);
      for (const auto& [source, state] : next.ledger_after.progress) {
        const bool was_drained =
            next.ledger_before && next.ledger_before->progress_of(source).phase == Phase::kDrained;
        if (state.phase == Phase::kDrained && !was_drained) actor.out->drained_by.insert(source);
      }
      actor.out->end = std::move(next.after);
    }
  }

  void forget_waits() {
    for (auto& [source, state] : out_.decision.sources) {
      if (state.status.reason != Reason::kWaiting) continue;
      state.wait.reset();
      state.status = status_of(source, rules_.find(source), state, cluster_.daemon_sets, now_);
    }
  }

  const RuleSet& rules_;
  const Cluster& cluster_;
  const Time now_;
  // A new label may give a workload a node, or put one under a NodeBudget.
  const bool relabelling_matters_ = !cluster_.node_budgets.readable.empty() ||
                                    std::ranges::any_of(cluster_.pods, [](const Pod& pod) {
                                      return !pod.of_daemon_set() && pod.nodes != NodeSelector();
                                    });
  FleetMemory memory_;
  Census census_;
  std::unordered_map<Atom, Actor> actors_;
  std::shared_ptr<const Report> last_report_;
  Rehearsal out_;
};

}  // namespace

Rehearsal rehearse(const RuleSet& rules, const Cluster& cluster, Time now) {
  return Rehearser(rules, cluster, now).run();
}

}  // namespace nodemark
