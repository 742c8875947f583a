// What the brake says to people: the cause, and the one step that goes ahead.
#pragma once

#include <string>

#include "fleet/status.h"

namespace nodemark {

// `rule` is null for a release.
std::string describe(const HoldCause& cause, const Atom& source, const Rule* rule);
std::string describe(const Wait& wait, const Atom& source);

// For nodes whose evicted pods are not placed. The sample's message names an owner.
// `nodes` has the cause as its message.
std::string describe_unreadable_ledgers(const NodeSample& nodes);
std::string describe_placing(const NodeSample& nodes);

// Of a rollout.
std::string describe_turns(const Tally& tally);
std::string describe_halt(const Tally& tally);

// The rows that match no node, the nodes that have no row, and the conditions that no node reports.
std::vector<std::string> describe_gaps(const Tally& tally, std::size_t rows_shown = 10);

}  // namespace nodemark
