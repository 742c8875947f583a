#include "plan/placement.h"

#include "base/text.h"

namespace nodemark {

Readiness readiness_of(std::span<const Pod> pods, const Atom& node, Time before) {
  Readiness counts;
  Time newest = Time::min();
  for (const Pod& pod : pods) {
    if (pod.finished || pod.deleted_by) continue;
    if (pod.ready_since) {
      counts.ready += !node.empty() && pod.node == node && pod.bound <= before ? 0 : 1;
      continue;
    }
    ++counts.unready;
    if (pod.created > newest) std::tie(newest, counts.example) = std::tie(pod.created, pod.id);
  }
  return counts;
}

PlacementStep next_placement_step(
    const Placement& placement, const Atom& node,
    const std::function<std::optional<std::span<const Pod>>(const Owner&)>& pods_of,
    CalmSince& calm, Time now) {
  // An owner that was scaled down makes no replacement. This is time enough for one that does.
  constexpr Duration kCalm = 2s;
  PlacementStep step{.placed = true};
  std::string cause;
  for (const auto& [owner, ready, unready] : placement.displaced) {
    const std::optional<std::span<const Pod>> pods = pods_of(owner);
    const Readiness counts = pods ? readiness_of(*pods, node, placement.since) : Readiness();
    if (pods && counts.ready >= ready) continue;
    if (pods && counts.unready <= unready) {
      const Time settled = calm.try_emplace(owner, now).first->second + kCalm;
      if (now >= settled) continue;
      keep_earliest(step.wake_at, settled);
    } else {
      calm.erase(owner);
      cause = pods ? cat("pod ", to_string(counts.example), " is not Ready")
                   : cat("the pods of ", to_string(owner), " cannot be read");
    }
    step.placed = false;
  }
  if (cause.empty()) return step;
  if (now < placement.since + kPlacementPatience) {
    keep_earliest(step.wake_at, placement.since + kPlacementPatience);
  } else {
    step.blocked = cat("its evicted pods are still not placed: ", cause,
                       "; make room for them, or run: nodemark done ", node);
  }
  return step;
}

}  // namespace nodemark
