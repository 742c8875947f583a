// What comes into the reconciler, and what it shows of itself.
#include "control/reconciler.h"

#include <unistd.h>

#include <climits>

#include "base/log.h"
#include "base/metrics.h"
#include "base/system.h"
#include "control/probes.h"
#include "kube/nodes.h"
#include "kube/protobuf.h"

namespace nodemark {
namespace {

// Each has a connection of its own. Some never take bulk work, so that a joining node does not wait
// behind a fleet-wide change, and some take nothing but urgent notices.
constexpr int kBulkWorkers = 12, kPromptWorkers = 4, kUrgentWorkers = 4;
// How long a sweep may keep a joining node or a webhook's caller waiting.
constexpr Duration kSlice = 2ms;
// Kubernetes deletes the pods of a deleted Node after about a minute.
constexpr Duration kOrphanLifetime = 10min;

metrics::Gauge nodes_gauge("nodemark_nodes", "Nodes that are followed.");
metrics::Gauge queue_depth("nodemark_queue_depth", "Nodes that wait for a write, by lane.");
metrics::Gauge evicting_nodes("nodemark_evicting_nodes", "Nodes whose pods are being moved off.");
metrics::Gauge pods_waiting("nodemark_evicting_pods", "Pods that have yet to leave those nodes.");

}  // namespace

ObjectName own_pod(const kube::Api& api) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return {api.default_namespace(), environment_variable("POD_NAME").value_or(host.data())};
}

Reconciler::Reconciler(kube::Api& api, kube::EventRecorder& events, ReconcilerOptions options)
    : api_(api),
      events_(events),
      options_(std::move(options)),
      evictor_(api, options_.clock, options_.own_pod, *this),
      placements_(api, options_.clock, placement_handlers()),
      node_recheck_(std::bind_front(&Reconciler::read_afresh, this)),
      informer_(api, only_node().empty() ? kube::all_nodes() : kube::one_node(only_node()),
                {.put = std::bind_front(&Reconciler::put_node, this),
                 .erase = std::bind_front(&Reconciler::forget, this),
                 .listed = [this] { sweep_asked_.notify_all(); },
                 .failed = std::bind_front(&Reconciler::report_failure, this),
                 .list_begins = [this] { store_.begin_listing(); }}) {
  if (only_node().empty()) {
    daemon_sets_.emplace(api, DaemonSetCache::Handlers{
                                  .changed = [this] { ask_for_sweep(); },
                                  .pod_changed = std::bind_front(&Reconciler::touch, this),
                                  .failed = std::bind_front(&Reconciler::report_failure, this)});
    if (options_.mode == PlanContext::Mode::kLive) follow_budgets();
  }
  spawn(sweep());
  spawn(ring_alarms());
  for (const auto& [lane, count] :
       {std::pair(Lane::kBulk, kBulkWorkers), std::pair(Lane::kPrompt, kPromptWorkers),
        std::pair(Lane::kUrgent, kUrgentWorkers)}) {
    for (int i = 0; i < (only_node().empty() ? count : 1); ++i) spawn(work(lane));
  }
}

Result<Atom> Reconciler::put_node(kube::Informer::Event event, std::string_view message) {
  // The watch echoes each of our own writes, whose answer has brought the node already.
  const Result<kube::Revision> revision = kube::decode_revision(message);
  if (!revision) return pass_on(revision);
  if (event == kube::Informer::Event::kModified && store_.knows(revision->name, revision->version))
    return revision->name;
  Result<Node> node = kube::decode_node(message);
  if (!node) return pass_on(node);
  if (event == kube::Informer::Event::kDeleted)
    return store_.has_successor_of(*node) ? Atom() : node->name;
  store(std::move(*node));
  return revision->name;
}

void Reconciler::store(Node node) {
  const TrackedNode* known = store_.find(node.name);
  if (known != nullptr && known->node.uid != node.uid && !store_.knows(node.name, node.version))
    see_off(*known);
  TrackedNode* changed = store_.put(std::move(node), now());
  if (changed == nullptr) return;
  if (on_node) on_node(changed->node);
  if (!listed()) return;
  reconsider(*changed, Lane::kPrompt);
  // Any node may give a waiting one room, or a workload somewhere to run.
  on_fleet_changed(false);
}

void Reconciler::see_off(const TrackedNode& tracked) {
  const NodeId id{tracked.node.name, tracked.node.uid};
  std::optional<Report> left =
      may_write() ? departure_report(*tracked.report, now()) : std::nullopt;
  placements_.assign(id, left.value_or(Report()));
  if (left) departed_[id] = {tracked.node, std::make_shared<const Report>(std::move(*left))};
}

void Reconciler::forget(const Atom& name) {
  if (const TrackedNode* tracked = store_.find(name)) see_off(*tracked);
  store_.erase(name);
  lately_deleted_.emplace_back(now(), name);
  while (lately_deleted_.front().first + kOrphanLifetime < now()) lately_deleted_.pop_front();
  evictor_.assign(name, {});
  alarms_.set(name, std::nullopt);
  on_fleet_changed(false);
}

void Reconciler::report_failure(const kube::Failure& failure) {
  if (on_failure) return on_failure(failure);
  const bool repeated = failure.message == last_failure_ && now() < last_failure_at_ + 1min;
  if (failure.code == 410 || repeated) return;
  last_failure_ = failure.message;
  last_failure_at_ = now();
  log::warn("request failed; trying again", {{"error", failure.message}});
}

// A write that is under way, or that failed with no answer, may land: its node keeps its place.
void Reconciler::revoke(const std::function<bool(const Grant&)>& is_void) {
  for (const Atom& name : store_.names()) {
    TrackedNode& tracked = *store_.find(name);
    for (Grant& grant : tracked.grants) {
      if (is_void(grant) && !(grant.consents() && (queue_.is_taken(name) || tracked.backoff)))
        grant = {.source = grant.source, .member = grant.member};
    }
  }
}

void Reconciler::set_rules(RuleSet rules) {
  revoke([&](const Grant& grant) {
    const Rule* before = rules_.find(grant.source);
    const Rule* after = rules.find(grant.source);
    return before == nullptr ? after != nullptr
                             : after == nullptr || before->edited != after->edited;
  });
  rules_ = std::move(rules);
  for (auto gone = departed_.begin(); gone != departed_.end();) review_departure((gone++)->first);
  ++inputs_version_;
  if (daemon_sets_) daemon_sets_->follow_gates(rules_);
  for (const Atom& name : store_.names()) {
    if (const auto& backoff = store_.find(name)->backoff) backoff->forgive();
  }
  ask_for_sweep();
}

BudgetCache& Reconciler::follow_budgets() {
  return budget_cache_
             ? *budget_cache_
             : budget_cache_.emplace(api_, std::bind_front(&Reconciler::take_budgets, this));
}

void Reconciler::take_budgets(bool changed) {
  if (!changed) return on_fleet_changed(false);
  budgets_ = follow_budgets().budgets();
  ++inputs_version_;
  std::ranges::copy(options_.more_budgets, std::back_inserter(budgets_.readable));
  revoke([](const Grant& grant) { return grant.verdict == Grant::Verdict::kCounted; });
  ask_for_sweep();
}

void Reconciler::start_over() {
  for (const Atom& name : store_.names()) {
    TrackedNode& tracked = *store_.find(name);
    tracked.grants.clear();
    tracked.results.clear();
    evictor_.assign(name, {});
  }
  for (const auto& [id, tracked] : std::exchange(departed_, {})) placements_.assign(id, {});
  ask_for_sweep();
}

void Reconciler::take_grants(std::span<const NodeGrant> grants, Census& census) {
  constexpr std::size_t kFew = 16;
  for (const NodeGrant& given : grants) {
    TrackedNode& tracked = *store_.find(given.node);
    take_grant(given, tracked.grants, tracked.results, census);
  }
  const Lane lane = grants.size() <= kFew ? Lane::kPrompt : Lane::kBulk;
  for (const auto& [name, grant] : grants) {
    // With consent there is sure to be a write, and its worker plans it.
    if (grant.consents()) {
      enqueue(name, lane);
    } else {
      reconsider(*store_.find(name), lane);
    }
  }
}

void Reconciler::expect_verdicts(bool expected) {
  if (std::exchange(expects_verdicts_, expected) && !expected) ask_for_sweep();
}

void Reconciler::touch(const Atom& name) {
  TrackedNode* tracked = store_.find(name);
  if (tracked != nullptr && listed()) reconsider(*tracked, Lane::kPrompt);
}

// No label may change before the DaemonSets are known, and no pod go before the NodeBudgets are.
bool Reconciler::has_inputs() const {
  return listed() && (!daemon_sets_ ||
                      (daemon_sets_->listed() && (!budget_cache_ || budget_cache_->answered())));
}

bool Reconciler::sure() const {
  return current() && (!daemon_sets_ || daemon_sets_->current()) &&
         (!budget_cache_ || budget_cache_->current()) && rule_origin.current();
}

void Reconciler::ask_for_sweep() {
  sweep_ = Sweep::kWanted;
  sweep_asked_.notify_all();
}

Task<> Reconciler::sweep() {
  for (;;) {
    while (sweep_ != Sweep::kWanted || !listed()) co_await sweep_asked_.wait();
    sweep_ = Sweep::kUnderWay;
    SteadyTime slice_end = steady_now() + kSlice;
    for (const Atom& name : store_.names()) {
      if (TrackedNode* tracked = store_.find(name)) reconsider(*tracked, Lane::kBulk);
      if (steady_now() < slice_end) continue;
      co_await sleep_for(1ms);
      slice_end = steady_now() + kSlice;
    }
    if (sweep_ == Sweep::kUnderWay) sweep_ = Sweep::kDone;
    on_fleet_changed(true);
  }
}

Task<> Reconciler::ring_alarms() {
  for (;;) {
    while (const std::optional<Atom> name = alarms_.take_due(now())) {
      // A retry must not push ahead of nodes that have never had their turn.
      TrackedNode& tracked = *store_.find(*name);
      reconsider(tracked, tracked.backoff ? Lane::kBulk : Lane::kPrompt);
    }
    const std::optional<Time> next = alarms_.next();
    co_await alarm_set_.wait_for(next ? std::min<Duration>(*next - now(), 1min) : 1h);
  }
}

const Node* Reconciler::find(const Atom& name) {
  const TrackedNode* tracked = store_.find(name);
  return tracked != nullptr ? &tracked->node : nullptr;
}

bool Reconciler::has_known(const Atom& name) {
  return find(name) != nullptr || std::ranges::any_of(lately_deleted_, [&](const auto& deleted) {
           return deleted.second == name && now() <= deleted.first + kOrphanLifetime;
         });
}

std::optional<FleetNode> Reconciler::view(const Atom& name) {
  const TrackedNode* tracked = store_.find(name);
  return tracked != nullptr ? std::optional(tracked->view()) : std::nullopt;
}

std::vector<FleetNode> Reconciler::fleet() const {
  std::vector<FleetNode> nodes = store_.fleet();
  for (const auto& [id, tracked] : departed_) nodes.push_back(tracked.view());
  return nodes;
}

std::span<const DaemonSet> Reconciler::daemon_sets() const {
  return daemon_sets_ ? daemon_sets_->daemon_sets() : std::span<const DaemonSet>();
}

std::vector<std::string> Reconciler::troubles() const {
  std::vector<std::string> troubles{informer_.trouble(),
                                    daemon_sets_ ? daemon_sets_->trouble() : ""};
  std::erase(troubles, "");
  return troubles;
}

void Reconciler::update_metrics() const {
  nodes_gauge.set(static_cast<double>(store_.size()));
  for (const auto& [lane, name] :
       {std::pair(Lane::kUrgent, "urgent"), std::pair(Lane::kPrompt, "prompt"),
        std::pair(Lane::kBulk, "bulk")}) {
    queue_depth.set(static_cast<double>(queue_.waiting(lane)), {{"lane", name}});
  }
  evicting_nodes.set(static_cast<double>(evictor_.nodes()));
  pods_waiting.set(static_cast<double>(evictor_.pods_remaining()));
  record_silence("nodes", informer_.silence());
  if (daemon_sets_) record_silence("daemonsets", daemon_sets_->silence());
}

}  // namespace nodemark
