#include "fleet/round.h"

namespace nodemark {

void Round::reserve(const Waiter& waiter) {
  occupancy.take(*waiter.at, waiter.request->source);
  consents[waiter.at->name()].push_back(waiter.request);
}

void Round::give(const Waiter& waiter, Grant::Verdict verdict) {
  using Verdict = Grant::Verdict;
  const auto& [at, request] = waiter;
  if (verdict == Verdict::kCounted) occupancy.take(*at, request->source);
  if (verdict == Verdict::kCounted && state.must_claim) verdict = Verdict::kClaim;
  if (verdict >= Verdict::kClaim && !state.census.empty()) consents[at->name()].push_back(request);
  const Grant& old = entry_of(at->grants, request->source);
  if (old.verdict == verdict && old.request->covers(*request)) return;
  const std::size_t control_plane =
      at->node->in_control_plane() ? occupancy.control_plane_size() : 0;
  decision.grants.push_back(
      {at->name(),
       {request->source, verdict, {}, {at->report, request}, state.now, control_plane}});
}

void Round::note(const Waiter& waiter, Wait wait) {
  std::optional<Wait>& told = decision.sources[waiter.request->source].wait;
  if (!told) told = std::move(wait);
  if (told) told->nodes.add(waiter.at->name());
}

bool Round::find_room(const Waiter& waiter) {
  std::optional<Wait> lack = occupancy.lack_of_room(*waiter.at, *waiter.request);
  if (!lack) return true;
  note(waiter, std::move(*lack));
  give(waiter, Grant::Verdict::kWaiting);
  return false;
}

bool Round::order(const Atom& node, Duration age, bool usable) {
  const auto entry = state.census.find(node);
  if (usable && entry != state.census.end() && state.now - entry->second.taken < age) return true;
  decision.lacks.insert(node);
  return false;
}

std::optional<std::size_t> Round::pods_ended_by(const Waiter& waiter) const {
  const auto entry = state.census.find(waiter.at->name());
  return entry != state.census.end() ? entry->second.pods_ended_by(*waiter.request) : std::nullopt;
}

// A workload may still run where it could not be placed again, or wait for a node. The first kind
// can only get fewer, so an old census of it errs on the safe side.
bool Round::order_barred(Duration age) {
  bool all = true;
  for (const FleetNode& at : state.nodes) {
    if (at.is_narrowed()) all = order(at.name(), Duration::max()) && all;
  }
  return order(Atom(), all ? age : Duration::zero()) && all;
}

}  // namespace nodemark
