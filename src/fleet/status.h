// How each rule stands across the fleet.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>

#include "fleet/fleet.h"
#include "fleet/occupancy.h"

namespace nodemark {

struct RolloutProgress {
  std::size_t done = 0, in_turn = 0, waiting = 0;
  std::optional<Time> next_window;  // While none is open.

  std::size_t total() const { return done + in_turn + waiting; }
  bool operator==(const RolloutProgress&) const = default;
};
// "21/60".
std::string to_string(const RolloutProgress& progress);

// For each of the first few nodes whose disruption has something in its way, what that is.
using Blockers = std::map<Atom, std::string>;

struct RuleStatus {
  enum class Reason : std::uint8_t {
    kSynced,
    kDryRun,
    kExpired,
    kProgressing,
    kWaiting,
    kPaused,
    kOverLimit,
    kHalted,
    kBlocked,
    kConflict,
    kInvalid
  };
  std::size_t matched = 0, synced = 0;
  Reason reason = Reason::kSynced;
  std::string message;
  std::optional<RolloutProgress> rollout;
  Blockers blockers;

  bool ready() const { return reason <= Reason::kExpired; }
  // Whether it will stay as it is until a person acts.
  bool stalled() const {
    return reason == Reason::kInvalid || reason == Reason::kOverLimit || reason == Reason::kHalted;
  }
  bool operator==(const RuleStatus&) const = default;
};

std::string_view to_string(RuleStatus::Reason reason);
std::optional<RuleStatus::Reason> parse_reason(std::string_view text);

// A type under `when.conditions` that none of the rule's nodes reports.
struct AbsentCondition {
  Atom type;
  Atom meant;  // One that a node does report, and that differs only in case.
};

struct Tally {
  std::size_t matched = 0, synced = 0, in_force = 0, let_go = 0;
  bool known = false;
  Atom example;  // Any one of the nodes counted.
  NodeSample outstanding, placing, unmarked, gated, without_row, evicting;
  NodeSample inherited;  // They had their turns under the rule's former name, which is the message.
  std::vector<std::string> unused_rows;  // Of its table, sorted.
  std::vector<AbsentCondition> absent_conditions;
  std::array<NodeSample, 6> concerns;  // By Concern::Kind.
  Blockers blockers;
  std::set<Atom> in_turn;
  std::size_t waiting = 0;  // For a turn.

  const NodeSample& found(Concern::Kind kind) const { return concerns.at(std::size_t(kind)); }
};

// By how much a rule would pass its own limit.
struct Overrun {
  NodeSample nodes;  // Those that wait.
  std::size_t pods = 0, counted = 0, limit = 0;
  std::size_t needed = 0;  // The limit that would let it go ahead.
};

struct HoldCause {
  std::optional<Overrun> overrun;
  std::optional<Owner> stranded;
  bool was_stranding = false;  // Less than a minute ago.
};

struct SourceState {
  Tally tally;
  std::optional<HoldCause> hold;  // Only while some node waits.
  std::optional<Wait> wait;
  RuleStatus status;
};

// Fills in the tallies. Under the empty source are the concerns about nodes themselves.
std::unordered_map<Atom, SourceState> tally(Fleet fleet);
// The keys of the rows that no node has.
std::vector<std::string> find_unused_rows(const Rule& rule, Fleet fleet);
std::vector<AbsentCondition> find_absent_conditions(const Rule& rule, Fleet fleet);

// `rule` is null for a release or a notice.
RuleStatus status_of(const Atom& source, const Rule* rule, const SourceState& state,
                     std::span<const DaemonSet> daemon_sets, Time now);

}  // namespace nodemark
