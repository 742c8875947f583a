// Whether a rule's `when` holds on a node.
#pragma once

#include <optional>

#include "model/ledger.h"
#include "model/rule.h"

namespace nodemark {

// Lowers `replan_at` to the time at which the answer will change by itself, if it will.
bool condition_holds(const ConditionTest& test, const Node& node, Time now,
                     std::optional<Time>& replan_at);

enum class Trigger : std::uint8_t {
  kOff,
  kOn,
  kLingering  // The cause has gone, but `clearAfter` has not passed.
};

// Updates what `progress` remembers for `clearAfter`.
Trigger evaluate_when(const When& when, const Node& node, Time now, Progress& progress,
                      std::optional<Time>& replan_at);

}  // namespace nodemark
