// The ledger is all that nodemark remembers of a node: which rules claim each mark that it has
// changed, what was there before, and how far each rule has got. It lives in an annotation and is
// written in the same patch as the marks.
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

namespace nodemark {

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

  // Gates and stand-ins win, then the higher priority, then the source that sorts first.
  bool outranks(const Claim& other) const;
  bool operator==(const Claim&) const = default;
};

struct Holding {
  MarkValue was;
  std::optional<Time> was_added;  // The timeAdded of a taint that was there.
  std::vector<Claim> claims;      // Never empty. The first one's value is what nodemark wrote.

  const Claim& winner() const { return claims.front(); }
  bool claimed_by(const Atom& source) const;
  bool operator==(const Holding&) const = default;
};

// One rule's state on one node.
struct Progress {
  bool picked = false;
  bool triggered = false;        // A `when` with `clearAfter` is in force.
  std::optional<Time> clear_at;  // Its cause has gone, and it ends then.
  std::optional<Time> evicting_since;
  bool counted = false;  // The brake let it through, and still counts it.
  bool drained = false;
  std::optional<Time> gated_since;
  bool gate_opened = false;
  bool operator==(const Progress&) const = default;
};

struct Ledger {
  Atom uid;  // Empty in one that was written at registration.
  std::map<MarkKey, Holding> marks;
  std::map<Atom, Progress> progress;  // By source; never holds an entry with nothing to say.

  const Holding* find(const MarkKey& key) const;
  Progress progress_of(const Atom& source) const;
  void set_progress(const Atom& source, const Progress& state);
  // Each source that it names, sorted.
  std::vector<Atom> sources() const;
  bool empty() const { return marks.empty() && progress.empty(); }
  bool operator==(const Ledger&) const = default;
};

std::string encode_ledger(const Ledger& ledger);
// Refuses a newer version, and anything that this version would not have written.
Result<Ledger> decode_ledger(std::string_view text);

// The node's ledger; an empty one if it has none, or one that was copied from another node.
Result<Ledger> read_ledger(const Node& node);
// Each source that any of the nodes' readable ledgers names.
std::set<Atom> ledger_sources(std::span<const Node> nodes);

}  // namespace nodemark
