// Whether the pods that were evicted from a node have found another. The scheduler is the judge of
// room: this only looks at how their owners are doing.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "plan/report.h"

namespace nodemark {

// After this long, the wait needs a person.
inline constexpr Duration kPlacementPatience = 10min;

// An owner's pods, leaving out those that are finished or terminating.
struct Readiness {
  std::int64_t ready = 0, unready = 0;
  ObjectName example;  // One of the unready: the newest.
};

// Leaves out the pods that were on `node` by `before`: they have been evicted, though that may not
// show yet.
Readiness readiness_of(std::span<const Pod> pods, const Atom& node = {}, Time before = {});

struct PlacementStep {
  bool placed = false;
  std::string blocked;  // Empty until the wait has gone on for too long.
  std::optional<Time> wake_at;
};

// Since when each owner has had no more unready pods than before.
using CalmSince = std::map<Owner, Time>;

// `pods_of` gives all of an owner's pods; nothing while they are not known.
PlacementStep next_placement_step(
    const Placement& placement, const Atom& node,
    const std::function<std::optional<std::span<const Pod>>(const Owner&)>& pods_of,
    CalmSince& calm, Time now);

}  // namespace nodemark
