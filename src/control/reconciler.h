// Keeps each node in line with a set of rules. Every change to a node is planned at once, and the
// node is queued only if it needs a write. What needs the whole fleet is the Coordinator's.
//
// The controller, the agent, `apply` and `release` all run one. They differ in where the rules come
// from and in when they stop.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "control/alarms.h"
#include "control/daemon_set_cache.h"
#include "control/evictor.h"
#include "control/node_store.h"
#include "control/node_writer.h"
#include "control/notice_source.h"
#include "control/placement_watcher.h"
#include "control/rules/budget_cache.h"
#include "control/work_queue.h"
#include "fleet/decision.h"
#include "kube/events.h"
#include "plan/turn_steps.h"

namespace nodemark {

// This process, from POD_NAMESPACE and POD_NAME or else the host's name.
ObjectName own_pod(const kube::Api& api);

struct ReconcilerOptions {
  // An agent's node. It follows no DaemonSets, and NodeBudgets only once it is about to disrupt.
  Atom only_node;
  // kLive, kUnbraked, or kEndState to log what would change and write nothing.
  PlanContext::Mode mode = PlanContext::Mode::kLive;
  ObjectName own_pod;
  std::vector<NodeBudget> more_budgets;  // Beside the cluster's.
  Clock clock = wall_now;
};

// Where the rules come from, if that is a cache.
struct RuleOrigin {
  std::function<bool()> current = [] { return true; };
  // Optional. Asks the server whether the rule is still as it was seen.
  std::function<Task<bool>(Atom source)> confirm;
};

// It must outlive the event loop's run.
class Reconciler final : private Evictor::Client {
 public:
  Reconciler(kube::Api& api, kube::EventRecorder& events, ReconcilerOptions options);

  // Optional; set them before the first co_await.
  std::function<bool()> may_write = [] { return true; };
  RuleOrigin rule_origin;
  NoticeSource* notice_source = nullptr;
  // A request other than a node's patch has failed; it will be tried again. The default logs it.
  std::function<void(const kube::Failure&)> on_failure;
  std::function<void(const Node&)> on_node;  // It is new, or has changed.
  std::function<void(const Node& before, const NodePlan&)> on_written;
  std::function<void(const Node&, const DrainTask&, const Pod&)> on_evicted;
  std::function<void(const Node&, const TurnStep&)> on_turn_step;

  // Until the first call there are no rules, and every claim stands.
  void set_rules(RuleSet rules);
  // Call when the answer of `may_write` has changed.
  void start_over();
  // Makes sure that the nodes are not seen through a dead connection; `current` says when.
  void confirm() { informer_.confirm(); }
  // Plans the node again, if it exists.
  void touch(const Atom& name) override;

  // For the Coordinator.

  // Something has changed that the fleet's decision rests on. `asks` if a node waits for it.
  std::function<void(bool asks)> on_fleet_changed = [](bool) {};
  // Whether every node is planned under the current rules.
  bool planned() const { return sweep_ == Sweep::kDone && has_inputs(); }
  // Whether no cache that a disruption rests on is in doubt.
  bool sure() const;
  // Valid until the next co_await.
  std::vector<FleetNode> fleet() const;
  std::optional<FleetNode> view(const Atom& name);
  void take_grants(std::span<const NodeGrant> grants, Census& census);
  void set_memory(FleetMemory memory) { memory_ = std::move(memory); }
  // Takes up a wait that the last leader recorded, or ends one that someone has called done.
  void recall_departure(const Atom& source, const Departure& departure);
  // While it is false, marks that would wait for the fleet's answer go without it.
  void expect_verdicts(bool expected);
  void report_failure(const kube::Failure& failure) override;

  kube::Api& api() { return api_; }
  Time now() const { return options_.clock(); }
  const Atom& only_node() const { return options_.only_node; }
  const RuleSet& rules() const { return rules_; }
  const FleetMemory& memory() const { return memory_; }
  const NodeBudgets& budgets() const { return budgets_; }
  const StoredBudgets& stored_budgets() { return follow_budgets().stored(); }
  std::span<const DaemonSet> daemon_sets() const override;
  bool knows_daemon_sets() const { return daemon_sets_ && daemon_sets_->listed(); }
  const Node* find(const Atom& name);
  // Whether a Node of that name exists, or did so lately that pods may still be bound to it.
  bool has_known(const Atom& name);
  bool dry_run() const { return options_.mode == PlanContext::Mode::kEndState; }
  bool listed() const { return informer_.listed(); }
  bool current() const { return informer_.current(); }
  bool backlogged() const { return queue_.backlogged(); }
  // Whether a write or an eviction is waiting or under way.
  bool busy() const { return !queue_.idle() || evictor_.nodes() > 0; }
  std::size_t pods_remaining() const { return evictor_.pods_remaining(); }
  // What keeps it from following the cluster, for /readyz.
  std::vector<std::string> troubles() const;
  void update_metrics() const;

 private:
  enum class Sweep : std::uint8_t { kDone, kWanted, kUnderWay };
  struct Planned {
    NodePlan plan;
    bool urgent = false;
  };
  using NodeId = PlacementWatcher::NodeId;

  // reconciler.cpp: what comes in.
  Result<Atom> put_node(kube::Informer::Event event, std::string_view message);
  void store(Node node);
  void forget(const Atom& name);
  void see_off(const TrackedNode& tracked);
  BudgetCache& follow_budgets();
  void take_budgets(bool changed);
  void revoke(const std::function<bool(const Grant&)>& is_void);
  bool has_inputs() const;
  void ask_for_sweep();
  Task<> sweep();
  Task<> ring_alarms();

  // reconciler_writes.cpp: plan a node, queue it, write it.
  Planned plan(const TrackedNode& tracked, Time now);
  Planned replan(TrackedNode& tracked);
  void announce_turns(const Node& node, std::span<const TurnStep> steps);
  void reconsider(TrackedNode& tracked, Lane lane);
  bool may_write_to(const TrackedNode& tracked) const;
  void enqueue(const Atom& name, Lane lane);
  Task<> work(Lane worst);
  Task<> reconcile(Atom name);
  void take_result(TrackedNode& tracked, const Node& before, const NodePlan& plan,
                   WriteResult result);
  Task<> check_absence(Atom name, Atom uid);

  // reconciler_pods.cpp: what the evictor and the placement watcher ask and tell.
  bool may_evict(const DrainTask& task) const override;
  Task<bool> confirm(Atom node, Atom source) override;
  Task<bool> confirm_rule(Atom source);
  Task<bool> read_afresh(Atom name);
  void stepped(const Atom& node, const DrainTask& task, const DrainStep& step) override;
  void evicted(const Atom& node, const DrainTask& task, const Pod& pod) override;
  PlacementWatcher::Handlers placement_handlers();
  void end_placement(const NodeId& id, const Placement& placement);
  void review_departure(NodeId id);

  kube::Api& api_;
  kube::EventRecorder& events_;
  const ReconcilerOptions options_;
  RuleSet rules_;
  NodeBudgets budgets_;
  FleetMemory memory_;
  NodeStore store_;
  std::map<NodeId, TrackedNode> departed_;  // Deleted nodes whose evicted pods are not placed yet.
  std::deque<std::pair<Time, Atom>> lately_deleted_;  // Oldest first.
  WorkQueue queue_;
  Alarms alarms_;
  Evictor evictor_;
  PlacementWatcher placements_;
  Recheck node_recheck_;
  std::optional<DaemonSetCache> daemon_sets_;
  std::optional<BudgetCache> budget_cache_;
  kube::Informer informer_;

  Sweep sweep_ = Sweep::kWanted;
  int inputs_version_ = 0;  // Counts the changes of rules and NodeBudgets.
  bool expects_verdicts_ = true;
  std::string last_failure_;
  Time last_failure_at_;
  Signal sweep_asked_, alarm_set_, urgent_queued_, prompt_queued_, bulk_queued_;
};

}  // namespace nodemark
