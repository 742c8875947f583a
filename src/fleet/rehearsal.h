// Takes a cluster through all that the controller would do to it, with the real planner and fleet
// decision, on a stopped clock. Every eviction succeeds, and every evicted pod finds room.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "fleet/preview.h"
#include "plan/planner.h"

namespace nodemark {

struct RehearsedNode {
  const Node* start = nullptr;
  std::vector<const Pod*> pods;
  // As the rules want it, what the brake would hold back included. Absent if no label of it changes
  // or goes, and nothing closes it.
  std::optional<Node> end;
  std::vector<Change> changes;  // From `start` to the end, sorted by key.
  std::set<Atom> drained_by;
  std::vector<Atom> dormant;  // The sources that select it, and whose `when` does not hold.
  std::vector<Change> passing_taints;  // NoExecute, whether or not they stay.
  bool held = false;
};

struct Rehearsal {
  std::map<Atom, RehearsedNode> nodes;
  Decision decision;                               // The last.
  std::unordered_map<Atom, SourceState> at_first;  // The tallies before any write.
  std::map<Atom, Turns> turns;                     // By source.
};

Rehearsal rehearse(const RuleSet& rules, const Cluster& cluster, Time now);

}  // namespace nodemark
