// What planning one node has shown. The fleet-wide decisions read nothing else.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/ledger.h"
#include "plan/disruption.h"
#include "plan/node_budgets.h"

namespace nodemark {

// For each rule that selects the node or that its ledger names.
struct Outcome {
  Atom source;
  bool known = false;        // The rule is among those given.
  bool selected = false;     // Its `nodes` match, `pick` aside.
  bool eligible = false;     // And its `when` holds.
  bool in_force = false;     // And the node is picked, if it picks.
  bool has_marks = false;    // The node already looks as the rule wants. For picks and dry runs.
  bool picked = false;       // The node holds one of the pick's places.
  bool joining = false;      // The node is new, and the rule has applied to it from the start.
  bool counted = false;      // Its ledger says that it counts against the limits.
  bool lets_go = false;      // And it will not, once the planned write has landed.
  bool outstanding = false;  // A write, the brake's consent or an eviction is still to come.
  bool in_turn = false;      // Of a rollout.
  Phase phase = Phase::kNone;
  bool lacks_row = false;  // It would be selected, if the rule's table had a row for it.
  Atom row;                // The key of its row, unless that is its name.
  Atom formerly;           // See Progress.
  bool operator==(const Outcome&) const = default;
};

// Something that needs a person, or for which a disruption waits.
struct Concern {
  enum class Kind : std::uint8_t { kInvalid, kConflict, kBlocked, kPaused, kWaiting, kHalted };
  Atom source;  // Empty if it is about the node itself.
  Kind kind = Kind::kBlocked;
  std::string message;
  bool operator==(const Concern&) const = default;
};

// A wait for evicted pods to run elsewhere.
struct Placement {
  Atom source;
  Time since;
  std::vector<Displaced> displaced;
  bool operator==(const Placement&) const = default;
};

struct ClosedGate {
  Atom source;
  std::vector<std::string> waits_for;  // Such as "a Ready pod of DaemonSet kube-system/cilium".
  std::vector<ObjectName> unplaced;    // The DaemonSets among those that have no pod here yet.
  bool timed_out = false;
  bool operator==(const ClosedGate&) const = default;
};

struct Report {
  enum class Standing : std::uint8_t {
    kUnseen,         // The node has not been planned under the rules yet.
    kUninitialized,  // The cloud has yet to give it its labels.
    kInService,
    kDoomed,   // It is under an urgent notice.
    kDeparted  // It has been deleted, and only its placements are left.
  };
  std::vector<Outcome> outcomes;  // Sorted by source.
  std::vector<Concern> concerns;
  std::vector<DisruptionRequest> requests;
  std::vector<DrainTask> tasks;  // Only those whose cordon and stand-ins the node already has.
  std::vector<Placement> placements;
  std::vector<ClosedGate> gates;
  FormerLabels former_labels;  // Of those that the rules which disrupt it have changed.
  Standing standing = Standing::kUnseen;
  bool narrowed = false;  // nodemark's marks keep pods off it that could once run there.

  const Outcome* outcome(const Atom& source) const;
  bool operator==(const Report&) const = default;
};

// Forgets what has done its work, now that the ledger records it or the rule has no more use for
// it.
void drop_spent(const Report& report, Grants& grants, DrainResults& results);

// What is left to report once the node is deleted; absent if nothing.
std::optional<Report> departure_report(const Report& last, Time now);

}  // namespace nodemark
