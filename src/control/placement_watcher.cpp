#include "control/placement_watcher.h"

#include <algorithm>

namespace nodemark {
namespace {

// An informer does not say when it has become current again.
constexpr Duration kPollPause = 500ms;
// Changes that come this close together are looked at as one.
constexpr Duration kBatchPause = 5ms;

}  // namespace

PlacementWatcher::PlacementWatcher(kube::Api& api, Clock clock, Handlers handlers)
    : clock_(clock),
      handlers_(std::move(handlers)),
      pods_(
          api, [this] { wake(); }, handlers_.failed) {
  spawn(run());
}

void PlacementWatcher::wake() {
  woken_ = true;
  wake_.notify_all();
}

void PlacementWatcher::assign(const NodeId& id, const Report& report) {
  const auto is_followed = [](const DrainTask& task) { return task.displaced.has_value(); };
  if (report.placements.empty() && std::ranges::none_of(report.tasks, is_followed)) {
    if (!nodes_.empty() && nodes_.erase(id) > 0) wake();
    return;
  }
  Followed& node = nodes_[id];
  Followed earlier = std::exchange(node, {});
  for (const DrainTask& task : report.tasks) {
    if (!task.displaced) continue;
    node.counts.insert(earlier.counts.extract(task.source));
    for (const Displaced& one : *task.displaced) {
      if (one.ready > 0) node.owners.insert(one.owner);
    }
  }
  for (const Placement& placement : report.placements) {
    for (const Displaced& one : placement.displaced) node.owners.insert(one.owner);
    node.waits.insert(earlier.waits.extract(placement.source));
    Wait& wait = node.waits[placement.source];
    if (wait.placement != placement) wait = {placement};
  }
  wake();
}

void PlacementWatcher::count(const NodeId& node, const Atom& source, const std::set<Owner>& move,
                             const std::set<Owner>& stay) {
  nodes_[node].counts[source] = {move, stay};
  wake();
}

void PlacementWatcher::annotate(const NodeId& node, Report& report) const {
  const auto found = nodes_.find(node);
  if (found == nodes_.end()) return;
  for (const auto& [source, wait] : found->second.waits) {
    if (!wait.blocked.empty())
      report.concerns.push_back({source, Concern::Kind::kBlocked, wait.blocked});
  }
}

std::optional<Time> PlacementWatcher::look_at(const NodeId& id, Followed& node,
                                              std::vector<std::function<void()>>& news) {
  std::optional<Time> wake_at;
  const auto pods_of = [&](const Owner& owner) {
    const std::optional<std::span<const Pod>> pods = pods_.pods_of(owner);
    if (!pods) keep_earliest(wake_at, clock_() + kPollPause);
    return pods;
  };
  // A count stays asked for until the ledger has it, so that its owners are followed without a gap.
  for (auto& [source, count] : node.counts) {
    std::vector<Displaced> displaced;
    for (const Owner& owner : count.move) {
      if (const auto pods = pods_of(owner)) {
        const Readiness now = readiness_of(*pods);
        displaced.push_back({owner, now.ready, now.unready});
      }
    }
    if (displaced.size() < count.move.size() || std::exchange(count.told, true)) continue;
    for (const Owner& owner : count.stay) displaced.push_back({owner});
    news.emplace_back(std::bind_front(handlers_.counted, id.first, source, std::move(displaced)));
  }
  for (auto& [source, wait] : node.waits) {
    if (wait.over) continue;
    PlacementStep step =
        next_placement_step(wait.placement, id.first, pods_of, wait.calm, clock_());
    keep_earliest(wake_at, step.wake_at);
    wait.over = step.placed;
    if (step.placed) news.emplace_back(std::bind_front(handlers_.placed, id, wait.placement));
    if (std::exchange(wait.blocked, step.blocked) != step.blocked)
      news.emplace_back(std::bind_front(handlers_.concerns_changed, id));
  }
  return wake_at;
}

Task<> PlacementWatcher::run() {
  for (std::optional<Time> wake_at;;) {
    if (!woken_) co_await wake_.wait_for(wake_at ? *wake_at - clock_() : Duration::max());
    woken_ = false;
    wake_at.reset();
    std::set<Owner> owners;
    for (const auto& [id, node] : nodes_) {
      owners.insert(node.owners.begin(), node.owners.end());
      for (const auto& [source, count] : node.counts)
        owners.insert(count.move.begin(), count.move.end());
    }
    pods_.follow(owners);
    // Told afterwards, since each comes back to `assign`.
    std::vector<std::function<void()>> news;
    for (auto& [id, node] : nodes_) keep_earliest(wake_at, look_at(id, node, news));
    for (const auto& tell : news) tell();
    if (!nodes_.empty()) co_await sleep_for(kBatchPause * (1 + nodes_.size() / 50));
  }
}

}  // namespace nodemark
