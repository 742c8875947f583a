// What the planner is told besides the rules and the node.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "model/keys.h"
#include "model/node_budget.h"
#include "plan/report.h"

namespace nodemark {

// How long a node counts as joining.
inline constexpr Duration kJoiningAge = 10min;

struct PlanContext {
  enum class Mode : std::uint8_t {
    kLive,      // The next write.
    kUnbraked,  // The same, with the fleet's consent to everything.
    kEndState,  // The node once its evictions have run their course.
    // A node under admission: gates closed, and no label that NodeRestriction would refuse. It
    // counts as created at `now`.
    kRegistration
  };
  Time now;
  Mode mode = Mode::kLive;
  std::span<const DaemonSet> daemon_sets;
  std::span<const Pod> pods;           // On this node: at least those of the gates' DaemonSets.
  std::span<const ObjectName> unread;  // DaemonSets whose pods are not known yet.
  std::span<const Rule> notice_rules;  // For this node alone.
  // The notice sources, by prefix, whose claims end unless they are among `notice_rules`.
  std::span<const std::string> notice_prefixes;
  std::span<const MarkKey> withheld;  // Left as they are for now: refused, or fought over.
  std::span<const NodeBudget> budgets;
  const FleetMemory* memory = nullptr;
  const Report* previous = nullptr;  // Of this node's last plan.
  const Grants* grants = nullptr;
  const DrainResults* results = nullptr;
  // An answer to its requests is on its way. Marks that can wait for it do, so that they land in
  // one write with the cordon and stand-ins: a new label could draw in pods that are about to be
  // evicted.
  bool expects_verdict = false;

  // Whether the mark is to be left as it is for now.
  bool withholds(const MarkKey& key) const {
    return std::ranges::count(withheld, key) > 0 ||
           (mode == Mode::kRegistration && key.kind == MarkKind::kLabel &&
            !kubelet_may_set(key.name));
  }
  const Grant& grant(const Atom& source) const { return entry_of(grants, source); }
  const DrainResult& result(const Atom& source) const { return entry_of(results, source); }
};

}  // namespace nodemark
