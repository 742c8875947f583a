// What passes between the planner and those who act on its plans. The planner asks the fleet with a
// DisruptionRequest and is answered with a Grant. It gives the evictor a DrainTask, and gets a
// DrainResult.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "model/rule.h"
#include "model/workload.h"

namespace nodemark {

// What some changes to a node mean for its pods.
struct Threat {
  bool drain = false;
  std::vector<Taint> taints;            // NoSchedule and NoExecute, added or changed.
  std::vector<ObjectName> daemon_sets;  // Their selectors would stop matching.

  bool has_no_execute() const;
  bool may_end_pods() const { return drain || has_no_execute() || !daemon_sets.empty(); }
  bool operator==(const Threat&) const = default;
};

// The changes of one rule to one node that wait for the fleet's consent.
struct DisruptionRequest {
  Atom source;
  Threat threat;
  bool cordon = false;
  bool leaves_load_balancers = false;
  bool quarantines = false;      // It adds a NoSchedule taint under `when.conditions`.
  bool repairs = false;          // It only puts back what another writer undid.
  std::vector<MarkKey> adopted;  // Taints that another rule has placed, and this one wants too.
  std::vector<std::pair<Atom, MarkValue>> labels;  // Those that change or go.
  StringMap new_labels;                            // These come with it, and need no consent.
  std::optional<Amount> max_nodes;
  std::optional<Time> due;   // When a dated notice can wait no longer.
  std::optional<Time> date;  // Of a notice.
  // In a rollout, while the node has no turn:
  bool needs_turn = false;
  bool comes_back = false;  // It is in force only for that turn.
  bool cut_short = false;
  std::optional<Time> waiting_since;
  std::size_t control_plane = 0;  // See Progress.

  // Whether it is disruptive on a node with no pods too.
  bool always_disrupts() const {
    return cordon || leaves_load_balancers || quarantines || comes_back;
  }
  bool may_disrupt() const { return always_disrupts() || threat.may_end_pods(); }
  // Whether consent to this is consent to `other`.
  bool covers(const DisruptionRequest& other) const;
  bool operator==(const DisruptionRequest&) const = default;
};

// What the fleet has decided for one rule on one node. It is held in memory only, until the ledger
// records it.
struct Grant {
  enum class Verdict : std::uint8_t {
    kNone,
    kHeld,      // The rule may close no node.
    kWaiting,   // For room.
    kQueued,    // For its turn, while others are taking theirs.
    kClaim,     // There is room. Claim it on the node, and ask again.
    kHarmless,  // Go ahead, but end no pod.
    kCounted    // Go ahead. The node counts against the limits.
  };
  Atom source;
  Verdict verdict = Verdict::kNone;
  std::optional<bool> member;                        // Joins or leaves the rule's pick.
  std::shared_ptr<const DisruptionRequest> request;  // What the verdict is on.

  Time given;
  std::size_t control_plane = 0;  // How many nodes that had then, if this is one of them.

  bool waits() const { return verdict == Verdict::kWaiting || verdict == Verdict::kQueued; }
  bool consents() const { return verdict >= Verdict::kHarmless; }
};
using Grants = std::vector<Grant>;

// The pods that one rule needs off one node.
struct DrainTask {
  Atom source;
  Time since;
  Threat threat;  // Its taints are the NoExecute taints that wait for it.
  // The taints are in place, and it only waits for the pods that they delete.
  bool settling = false;
  Disruption disruption;
  // It may end only the pods that came to the node since then. Any other makes the node occupied.
  Time evicts_from = Time::min();
  std::vector<Taint> closed_by;  // What keeps new pods off the node.
  // The owners that the ledger has on record. No other's pod is evicted before it has too. Absent
  // if no one will wait for the pods to be placed.
  std::optional<std::vector<Displaced>> displaced;

  // Whether the two are one task, at different stages.
  bool continues(const DrainTask& other) const;
  bool operator==(const DrainTask&) const = default;
};

// What has been found out about the pods of one rule's node.
struct DrainResult {
  Atom source;
  std::optional<DrainTask> finished, settled;
  bool left_pods = false;  // The task is finished only because its deadline has come.
  std::optional<Time>
      occupied;  // These three hold the `since` of the task or wait that they are of.
  std::optional<Time> needs_barrier;
  std::optional<Time> placed;
  std::vector<Displaced> displaced;  // For the ledger to record.
};
using DrainResults = std::vector<DrainResult>;

// That source's entry of Grants or DrainResults; a blank one if there is none.
template <typename Entry>
const Entry& entry_of(const std::vector<Entry>* entries, const Atom& source) {
  static const Entry kBlank;
  if (entries == nullptr) return kBlank;
  const auto found = std::ranges::find(*entries, source, &Entry::source);
  return found != entries->end() ? *found : kBlank;
}

template <typename Entry>
Entry& make_entry(std::vector<Entry>& entries, const Atom& source) {
  const auto found = std::ranges::find(entries, source, &Entry::source);
  return found != entries.end() ? *found : entries.emplace_back(Entry{source});
}

// The brake's hold on a rule. It has at least one of the two causes.
struct Hold {
  bool over_limit = false;
  std::optional<Time> stranded_at;  // When the rule was last found to strand a workload.
  std::set<Atom> needed_labels;     // The keys that it may not change, since pods select on them.
  std::set<Atom> kept_taints;       // The keys that it had on some node when the hold began.
  bool operator==(const Hold&) const = default;
};

// A wait for the pods evicted from a Node that has been deleted, and so can record nothing.
struct Departure {
  Atom node, uid;
  Time since;
  std::vector<Displaced> displaced;
  bool done = false;  // Someone has ended it.
  bool operator==(const Departure&) const = default;
};

// What the fleet remembers of a rule until it is edited. Its status keeps it across restarts.
struct RuleMemory {
  Birth edited;
  bool was_synced = false;
  std::optional<Hold> hold;
  std::vector<Departure> departures;
  bool operator==(const RuleMemory&) const = default;
};
using FleetMemory = std::map<Atom, RuleMemory>;  // By source.

// What is remembered of the source as it now is; null if nothing. `rule` is null for a release.
const RuleMemory* recall(const FleetMemory* memory, const Atom& source, const Rule* rule);

}  // namespace nodemark
