#include "control/one_pass.h"

#include <algorithm>

namespace nodemark {
namespace {

using Reason = RuleStatus::Reason;

PassState state_of(const Reconciler& reconciler, const Decision& decision, Fleet fleet) {
  PassState state{.nodes = fleet.size(), .pods_left = reconciler.pods_remaining()};
  state.nodes_left = std::ranges::count_if(fleet, [](const FleetNode& at) {
    return std::ranges::any_of(at.report->outcomes, [](const Outcome& outcome) {
      return outcome.outstanding || outcome.in_turn;
    });
  });
  for (auto [source, judged] : decision.sources) {
    Tally& counts = judged.tally;
    if (!counts.known && counts.outstanding.count == 0) continue;
    // A conflict ends a pass well, so it must not hide work that is still to do.
    if (counts.outstanding.count + counts.placing.count > 0 && !reconciler.dry_run()) {
      counts.concerns.at(std::size_t(Concern::Kind::kConflict)) = {};
    }
    state.statuses[source] = status_of(source, reconciler.rules().find(source), judged,
                                       reconciler.daemon_sets(), reconciler.now());
  }
  return state;
}

// Whether waiting longer could change anything. A blocked eviction may yet be allowed, and a node
// that has a place may give it up once its pods are placed.
bool is_moving(const Reconciler& reconciler, const PassState& state, Fleet fleet) {
  const auto has = [&](Reason reason) {
    return std::ranges::any_of(state.statuses,
                               [&](const auto& entry) { return entry.second.reason == reason; });
  };
  if (has(Reason::kHalted)) return has(Reason::kProgressing);
  if (reconciler.busy()) return true;
  const auto is_placing = [](const FleetNode& at) { return !at.report->placements.empty(); };
  const auto is_passing = [](const FleetNode& at) {
    return std::ranges::any_of(at.report->outcomes, [](const Outcome& outcome) {
      return outcome.phase == Phase::kEvicting || outcome.phase == Phase::kPlacing ||
             outcome.in_turn;
    });
  };
  // An agent does not see the nodes that it waits for.
  const bool may_get_room =
      !reconciler.only_node().empty() || std::ranges::any_of(fleet, is_passing);
  return !reconciler.dry_run() &&
         (has(Reason::kProgressing) || std::ranges::any_of(fleet, is_placing) ||
          (has(Reason::kWaiting) && may_get_room));
}

// A server that has once listed the nodes is worth waiting for, unless it refuses us.
bool is_hopeless(const kube::Failure& failure, const Reconciler& reconciler, int& failures) {
  constexpr int kMostEarlyFailures = 3;
  return failure.code == 401 || failure.code == 403 ||
         (!reconciler.listed() && ++failures >= kMostEarlyFailures);
}

}  // namespace

bool PassState::finished() const {
  return !timed_out && std::ranges::all_of(statuses, [](const auto& entry) {
    return entry.second.ready() || entry.second.reason == Reason::kConflict;
  });
}

Task<kube::Reply<std::vector<Node>>> await_nodes(Reconciler& reconciler) {
  kube::Reply<std::vector<Node>> nodes;
  int failures = 0;
  reconciler.on_failure = [&](const kube::Failure& failure) {
    if (is_hopeless(failure, reconciler, failures)) nodes = tl::unexpected(failure);
  };
  while (nodes && !reconciler.listed()) co_await sleep_for(5ms);
  reconciler.on_failure = nullptr;
  if (!nodes) co_return nodes;
  for (const FleetNode& at : reconciler.fleet()) nodes->push_back(*at.node);
  std::ranges::sort(*nodes, {}, &Node::name);
  co_return nodes;
}

Task<kube::Reply<PassState>> run_one_pass(Reconciler& reconciler, Coordinator& coordinator,
                                          Duration timeout,
                                          const std::function<void(const PassState&)>& progress) {
  kube::Reply<PassState> outcome;
  bool over = false;
  Signal ended;
  coordinator.on_round = [&](const Decision& decision, Fleet fleet) {
    if (over) return;
    outcome = state_of(reconciler, decision, fleet);
    if (progress) progress(*outcome);
    over = !is_moving(reconciler, *outcome, fleet);
    if (over) ended.notify_all();
  };
  int failures = 0;
  reconciler.on_failure = [&](const kube::Failure& failure) {
    if (over || !is_hopeless(failure, reconciler, failures)) return;
    outcome = tl::unexpected(failure);
    over = true;
    ended.notify_all();
  };
  const SteadyTime began = steady_now();
  while (!over && reconciler.may_write() && steady_now() < began + timeout) {
    co_await ended.wait_for(100ms);
    coordinator.ask_for_round();  // Pods leave without any node's report changing.
  }
  if (!over && reconciler.may_write()) outcome->timed_out = true;
  coordinator.on_round = nullptr;
  reconciler.on_failure = nullptr;
  reconciler.may_write = [] { return false; };
  co_return outcome;
}

}  // namespace nodemark
