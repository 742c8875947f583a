#include "fleet/simulation/controller.h"

#include <stdexcept>

#include "model/keys.h"
#include "plan/drain.h"
#include "plan/notice_rules.h"
#include "plan/placement.h"
#include "plan/planner.h"
#include "plan/turn.h"

namespace nodemark::simulation {
namespace {

struct Drain {
  DrainTask task;
  std::unordered_set<Atom> first_listed;
};

struct Tracked {
  Node node;
  std::shared_ptr<const Report> report = std::make_shared<const Report>();
  Grants grants;
  DrainResults results;
  std::optional<Time> replan_at = Time();
  std::map<Atom, Drain> drains;
  std::unordered_map<Atom, Attempt> attempts;
  std::map<Atom, CalmSince> calm;

  FleetNode view() const { return {&node, report, &grants}; }
};

}  // namespace

struct Controller::State {
  World& world;
  Observer& observer;
  RuleSet rules;
  FleetMemory memory;
  Census census;
  std::map<Atom, Tracked> nodes;
  std::vector<Tracked> departed;
  std::vector<Pod> daemon_pods;
  Cluster cluster;  // What the last plan points into.

  std::vector<FleetNode> fleet() const {
    std::vector<FleetNode> all;
    all.reserve(nodes.size() + departed.size());
    for (const auto& [name, tracked] : nodes) all.push_back(tracked.view());
    for (const Tracked& tracked : departed) all.push_back(tracked.view());
    return all;
  }

  void act_as_agents() const {
    for (auto& [name, node] : world.nodes) {
      Ledger ledger = read_ledger(node).value();
      const std::optional<Atom> source = reboot_order(node, ledger, world.now);
      // The controller is taken to see a change of rules before an agent acts.
      if (!source || !node.ready() || nodes.empty() ||
          (nodes.contains(name) && nodes.at(name).replan_at == Time()))
        continue;
      if (std::optional<Turn>& turn = ledger.progress[*source].turn) turn->signalled = world.now;
      write_ledger(ledger, node);
      observer.rebooting(node, *source);
      world.reboot(node);
    }
  }

  void follow_world() {
    std::erase_if(nodes, [&](const auto& entry) {
      const auto there = world.nodes.find(entry.first);
      if (there != world.nodes.end() && there->second.uid == entry.second.node.uid) return false;
      if (auto left = departure_report(*entry.second.report, world.now)) {
        departed.push_back({entry.second.node, std::make_shared<const Report>(std::move(*left))});
      }
      return true;
    });
    std::vector<Pod> now;
    std::ranges::copy_if(world.pods, std::back_inserter(now), &Pod::of_daemon_set);
    const bool gates_may_move = std::exchange(daemon_pods, now) != now;
    for (const auto& [name, node] : world.nodes) {
      Tracked& tracked = nodes[name];
      if (std::exchange(tracked.node, node) != node || gates_may_move) tracked.replan_at = Time();
    }
  }

  void reconcile(Tracked& tracked) {
    static const std::array kPrefixes{std::string("Notice/")};
    const Node& node = tracked.node;
    std::vector<Rule> notice_rules;
    const NoticePolicy policy;
    for (const Notice& notice : read_notices(node).value_or(std::vector<Notice>())) {
      notice_rules.push_back(notice_rule(notice, policy.on(notice.kind), policy));
    }
    const std::vector<Pod> pods = world.pods_on(node.name);
    NodePlan plan = plan_node(rules, node,
                              {.now = world.now,
                               .daemon_sets = world.daemon_sets,
                               .pods = pods,
                               .notice_rules = notice_rules,
                               .notice_prefixes = kPrefixes,
                               .budgets = world.node_budgets.readable,
                               .memory = &memory,
                               .previous = tracked.report.get(),
                               .grants = &tracked.grants,
                               .results = &tracked.results,
                               .expects_verdict = notice_rules.empty()});
    drop_spent(plan.report, tracked.grants, tracked.results);
    tracked.report = std::make_shared<const Report>(std::move(plan.report));
    tracked.replan_at = plan.writes ? Time() : plan.replan_at;
    if (!plan.writes) return;
    observer.writing(node, plan.after, plan.changes);
    world.nodes[node.name] = tracked.node = plan.after;
  }

  void record_owners(Tracked& tracked, const DrainTask& task, const DrainStep& step) const {
    std::vector<Displaced>& displaced = make_entry(tracked.results, task.source).displaced;
    displaced.clear();
    for (const Pod* pod : step.unrecorded) {
      const Readiness counts =
          can_move(*pod, fleet()) ? readiness_of(world.pods_of(pod->owner_name)) : Readiness();
      displaced.push_back({pod->owner(), counts.ready, counts.unready});
    }
  }

  void drain(Tracked& tracked, const DrainTask& task) const {
    const std::vector<Pod> pods = world.pods_on(tracked.node.name);
    Drain& running = tracked.drains[task.source];
    if (!running.task.continues(task)) {
      running = {task};
      for (const Pod& pod : pods) running.first_listed.insert(pod.uid);
    }
    const PodBudgets budgets(world.pod_budgets());
    const DrainStep step = next_drain_step(
        task, {pods, running.first_listed, tracked.attempts, {}, world.daemon_sets, &budgets},
        world.now);
    for (const auto& [pod, grace, force, returns] : step.removals) {
      if (force || pod->pending || world.has_slack(pod->owner_name))
        observer.evicting(*pod, task.source);
      if (force) world.remove(pod->uid);
      const bool gone = force || world.evict(*pod);
      tracked.attempts[pod->uid] = {gone ? Attempt::State::kAccepted : Attempt::State::kOverBudget,
                                    world.now, 1};
    }
    if (!step.unrecorded.empty()) record_owners(tracked, task, step);
    take_step(task, step, tracked.grants, tracked.results);
    if (step.finished || step.occupied || step.needs_barrier || !step.unrecorded.empty())
      tracked.replan_at = Time();
  }

  bool is_placed(Tracked& tracked, const Placement& placement) const {
    std::vector<Pod> pods;
    const auto pods_of = [&](const Owner& owner) {
      return std::optional<std::span<const Pod>>(pods = world.pods_of(owner.name));
    };
    return next_placement_step(placement, tracked.node.name, pods_of,
                               tracked.calm[placement.source], world.now)
        .placed;
  }

  // Says whether the node is to be planned again at once.
  bool tend(Tracked& tracked) {
    if (tracked.replan_at && *tracked.replan_at <= world.now) {
      reconcile(tracked);
      if (tracked.replan_at == Time()) return true;
    }
    for (const DrainTask& task : tracked.report->tasks) drain(tracked, task);
    if (tracked.report->placements.empty()) tracked.calm.clear();
    for (const Placement& placement : tracked.report->placements) {
      if (!is_placed(tracked, placement)) continue;
      make_entry(tracked.results, placement.source).placed = placement.since;
      tracked.replan_at = Time();
    }
    if (tracked.replan_at != Time()) return false;
    const std::shared_ptr<const Report> before = tracked.report;
    reconcile(tracked);
    return tracked.replan_at == Time() || *tracked.report != *before;
  }

  // Says whether anything came of it.
  bool take_round(std::map<Atom, RuleStatus>& statuses) {
    const std::vector<FleetNode> all = fleet();
    prune(census, all, world.now);
    Decision decision =
        decide({rules, all, world.node_budgets, census, memory, world.now, world.daemon_sets});
    for (const NodeGrant& given : decision.grants) {
      Tracked& tracked = nodes.at(given.node);
      take_grant(given, tracked.grants, tracked.results, census);
      tracked.replan_at = Time();
    }
    if (decision.picks_only) return true;
    memory = std::move(decision.memory);
    statuses.clear();
    for (const auto& [source, state] : decision.sources) statuses[source] = state.status;
    Survey survey(decision.lacks, [&](const Atom& name) {
      return nodes.contains(name) ? std::optional(nodes.at(name).view()) : std::nullopt;
    });
    for (const Pod& pod : world.pods) survey.count(pod, world.daemon_sets);
    std::move(survey).finish(census, world.now);
    return !decision.grants.empty() || !decision.lacks.empty();
  }
};

Controller::Controller(World& world, Observer& observer) : state_(new State{world, observer}) {
  rules_changed();
}
Controller::~Controller() = default;

void Controller::act() {
  constexpr int kMostTurns = 200;
  State& self = *state_;
  self.act_as_agents();
  self.follow_world();
  std::erase_if(self.departed, [&](Tracked& gone) {
    return std::ranges::all_of(gone.report->placements, [&](const Placement& placement) {
      return self.is_placed(gone, placement) ||
             self.world.now >= placement.since + kPlacementPatience;
    });
  });
  for (int turn = 0; turn < kMostTurns; ++turn) {
    bool busy = false;
    for (auto& [name, tracked] : self.nodes) busy = self.tend(tracked) || busy;
    if (!busy && !self.take_round(statuses)) return;
  }
  throw std::runtime_error("nodemark never comes to rest");
}

void Controller::rules_changed() {
  std::vector<Rule> rules;
  for (const auto& [source, rule] : state_->world.rules) rules.push_back(rule);
  state_->rules = RuleSet(std::move(rules), {state_->world.deleted_rules});
  for (auto& [name, tracked] : state_->nodes) tracked.replan_at = Time();
}

void Controller::restart() {
  FleetMemory memory = std::move(state_->memory);
  std::erase_if(memory,
                [&](const auto& entry) { return !state_->world.rules.contains(entry.first); });
  state_.reset(new State{state_->world, state_->observer, {}, std::move(memory)});
  rules_changed();
}

Node Controller::admit(const Node& node) const {
  Node registering = node;
  registering.uid = {};
  Node born = plan_node(state_->rules, registering,
                        {.now = state_->world.now,
                         .mode = PlanContext::Mode::kRegistration,
                         .memory = &state_->memory})
                  .after;
  born.uid = node.uid;
  return born;
}

Preview Controller::plan() const {
  const World& world = state_->world;
  state_->cluster = {
      {}, world.pods, world.daemon_sets, world.pod_budgets(), world.node_budgets, state_->memory};
  for (const auto& [name, node] : world.nodes) state_->cluster.nodes.push_back(node);
  return preview(state_->rules, state_->cluster, world.now);
}

}  // namespace nodemark::simulation
