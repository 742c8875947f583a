// The ledger is all that nodemark remembers of a node: which rules claim each mark that it has
// changed, what was there before, and how far each rule has got. It lives in two annotations, and
// is written in the same patch as the marks.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/mark.h"
#include "model/workload.h"

namespace nodemark {

// What a later release wrote in an object and this one cannot read, as the text of a JSON object.
// It is written back for as long as that object lasts.
using UnknownMembers = Atom;

struct Claim {
  enum class Role : std::uint8_t {
    kMark,
    kGate,
    kStep  // Part of a disruption: a stand-in, or the annotation of a finished drain.
  };
  Atom source;
  MarkValue value;  // Absent for a removal.
  std::int64_t priority = 0;
  bool keep = false;
  Role role = Role::kMark;
  UnknownMembers unknown;

  // Gates and stand-ins win, then the higher priority, then the source that sorts first.
  bool outranks(const Claim& other) const;
  bool operator==(const Claim&) const = default;
};

struct Holding {
  MarkValue was;
  std::optional<Time> was_added;  // The timeAdded of a taint that was there.
  std::vector<Claim> claims;      // Never empty. The first one's value is what nodemark wrote.
  MarkValue forfeited;            // What `was` would be, but for a rule with `onRelease: Remove`.
  UnknownMembers unknown;

  const Claim& winner() const { return claims.front(); }
  const Claim* claim_of(const Atom& source) const;
  bool operator==(const Holding&) const = default;
};

// How far one rule has got with disrupting one node. plan/phase.h moves it on.
enum class Phase : std::uint8_t {
  kNone,
  kWaiting,   // For the fleet's consent. Only what was granted is recorded, so this never is.
  kClaimed,   // An agent has claimed a place, and is making sure that no other took it too.
  kClosed,    // The rule keeps the node out of service, and has no pod to move.
  kChecking,  // It was let through as harmless, and is making sure that no pod would go.
  kEvicting,
  kDrained,
  kPlacing,  // Nothing is left but to see the evicted pods run elsewhere.
  // Only a Turn has the rest.
  kRebooting,
  kVerifying,
  kSettling
};

std::string_view to_string(Phase phase);
std::optional<Phase> parse_phase(std::string_view text);

// A node's turn in a rollout. plan/turn.h moves it on.
struct Turn {
  Phase phase = Phase::kEvicting;  // Or kDrained, kRebooting, kVerifying, kPlacing or kSettling.
  Time began;
  std::optional<Time> timed_from;  // Its timeout, or its settling. Absent during a pause.
  Atom boot_id;                    // The node's when it was drained.
  std::optional<Time> reboot_by;   // The window closes then.
  std::optional<Time> signalled;   // By the agent, which never does so twice.
  bool was_closed = false;         // The rule kept pods off the node before this turn, too.
  bool called_done = false;
  bool found_pods = false;  // By the agent, as it was about to signal.
  bool operator==(const Turn&) const = default;
};

// One rule's state on one node.
struct Progress {
  Phase phase = Phase::kNone;
  // When kClaimed, kChecking or kEvicting began. After those, when the wait for `displaced` did.
  std::optional<Time> since;
  std::vector<Displaced> displaced;  // The owners whose evicted pods are not placed yet.
  bool picked = false;
  bool triggered = false;        // A `when` with `clearAfter` is in force.
  std::optional<Time> clear_at;  // Its cause has gone, and it ends then.
  std::optional<Time> gated_since;
  bool gate_opened = false;
  std::optional<Time> waiting_since;  // For a turn.
  bool cut_short = false;             // Its last turn was, so it is first.
  Duration spent{};                   // In the turns that were cut short since its last whole one.
  std::optional<Turn> turn;
  std::optional<Atom> round;  // The last one in which it has had its turn, or needed none.
  Atom work;      // With `until`, a hash of what its turns do, by which a renamed rule is known.
  Atom formerly;  // The rule under whose name it had its turn in `round`, if that was another.
  // On a node of the control plane: how many that had when the node began to wait for its turn.
  std::size_t control_plane = 0;
  UnknownMembers unknown;

  bool moves_pods() const { return phase == Phase::kChecking || phase == Phase::kEvicting; }
  bool awaits_placement() const { return !displaced.empty() && !moves_pods(); }
  Phase shown_phase() const {
    return turn && turn->phase != Phase::kEvicting ? turn->phase : phase;
  }
  bool operator==(const Progress&) const = default;
};

struct Ledger {
  Atom uid;  // Empty in one that was written at registration.
  std::map<MarkKey, Holding> marks;
  std::map<Atom, Progress> progress;  // By source; never holds an entry with nothing to say.
  UnknownMembers unknown;

  const Holding* find(const MarkKey& key) const;
  const Claim* claim(const MarkKey& key, const Atom& source) const;
  const Progress& progress_of(const Atom& source) const;
  void set_progress(const Atom& source, const Progress& state);
  // Each source that it names, sorted.
  std::vector<Atom> sources() const;
  // Gives each part that `earlier` also has the members of it that this release does not know.
  void keep_unknown_members(const Ledger& earlier);
  bool empty() const { return marks.empty() && progress.empty() && unknown.empty(); }
  bool operator==(const Ledger&) const = default;
};

// A ledger as it is stored. An annotation that has nothing to say is absent.
struct LedgerText {
  MarkValue core, extension;

  static LedgerText of(const Node& node);
  bool empty() const { return !core && !extension; }
  auto operator<=>(const LedgerText&) const = default;
};

LedgerText encode_ledger(const Ledger& ledger);
// Refuses a newer version, and a member that it knows but cannot use.
Result<Ledger> decode_ledger(const LedgerText& text);

// The node's ledger; an empty one if it has none. Unless it has the node's uid, it came with the
// node, and anyone may have written it.
Result<Ledger> read_ledger(const Node& node);
void write_ledger(const Ledger& ledger, Node& node);
// Each source that any of the nodes' readable ledgers names.
std::set<Atom> ledger_sources(std::span<const Node> nodes);

}  // namespace nodemark
