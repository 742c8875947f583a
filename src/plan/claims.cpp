#include "plan/claims.h"

#include <algorithm>

#include "base/text.h"

namespace nodemark {
namespace {

void move_mark(Draft& draft, const MarkKey& key, const MarkValue& value, const Atom& source) {
  if (get_mark(draft.node, key) == value) return;
  set_mark(draft.node, key, value);
  draft.movers[key] = source;
}

}  // namespace

Claims::Claims(const Draft& before, const std::function<bool(const Atom&)>& decides,
               const Restraints& restraints, std::vector<Concern>& concerns)
    : before_(before),
      decides_(decides),
      restraints_(restraints),
      concerns_(concerns),
      view_(before.node) {
  for (const auto& [key, holding] : before.ledger.marks) {
    Entry& held = entry(key);
    std::ranges::copy_if(holding.claims, std::back_inserter(held.claims),
                         [&](const Claim& claim) { return !decides(claim.source); });
    // Gates are decided after all rules, so rules see a gate's taint as the node has it.
    if (!held.intact() || restraints.pinned.contains(key) ||
        holding.winner().role == Claim::Role::kGate) {
      continue;
    }
    set_mark(view_, key, held.claims.empty() ? holding.was : held.claims.front().value);
  }
}

Claims::Entry& Claims::entry(const MarkKey& key) {
  const auto [place, created] = entries_.try_emplace(key);
  if (created) place->second = {before_.ledger.find(key), get_mark(before_.node, key)};
  return place->second;
}

void Claims::add(const Rule& rule, const Wish& wish) {
  const bool keep = rule.keep && !(rule.gives_nodes_back() && closes(wish.key));
  Claim claim{rule.source, wish.value, rule.priority, keep};
  Entry& held = entry(wish.key);
  if (!wish.only_if_absent) {
    const bool owns = rule.owns && wish.value && wish.key.kind != MarkKind::kCordon;
    if (add(wish.key, std::move(claim)) && owns) held.owned.push_back(*wish.value);
    return;
  }
  const bool anothers = std::ranges::any_of(held.claims, [&](const Claim& other) {
    return other.value != wish.value && !decides_(other.source) && other.priority != kUnproven;
  });
  if (anothers || (held.intact() ? held.old->was : held.current)) return;
  if (add(wish.key, std::move(claim))) ++held.yielding;
}

bool Claims::add(const MarkKey& key, Claim claim) {
  if (!restraints_.vetoed.empty() && restraints_.vetoed.contains({claim.source, key})) {
    const Claim* old = before_.ledger.claim(key, claim.source);
    if (old == nullptr) return false;
    claim = *old;
  }
  std::vector<Claim>& claims = entry(key).claims;
  const auto place = std::ranges::upper_bound(claims, claim, &Claim::outranks);
  const bool prevails = place == claims.begin() || claim.value == claims.front().value;
  if (prevails && !restraints_.pinned.contains(key)) set_mark(view_, key, claim.value);
  claims.insert(place, std::move(claim));
  return true;
}

bool Claims::Entry::is_unclaimed() const {
  if (claims.empty()) return true;
  // A value that was set with Keep is as much the node's own as any other, so `setIfAbsent` leaves
  // it, even after its own rule is edited.
  return yielding == claims.size() && intact() && old->winner().keep && current &&
         claims.front().value != current;
}

void Claims::lift(const MarkKey& key, const Atom& source) { entry(key).lifted_by = source; }

void Claims::release(const MarkKey& key, const Entry& entry, bool keep_marks, Draft& after) const {
  if (!entry.lifted_by.empty()) return move_mark(after, key, std::nullopt, entry.lifted_by);
  if (!entry.intact()) return;
  const Claim& last = entry.old->winner();
  const bool keep =
      keep_marks ? last.role == Claim::Role::kMark && key.kind != MarkKind::kCordon : last.keep;
  if (!keep) move_mark(after, key, entry.old->was, last.source);
}

void Claims::award(const MarkKey& key, Entry& entry, Draft& after) {
  const Claim& winner = entry.claims.front();
  const Claim* enforcer = nullptr;  // The best of ours that wants what the winner wants.
  bool all_decided = true;
  for (const Claim& claim : entry.claims) {
    if (!decides_(claim.source)) {
      all_decided = false;
    } else if (claim.value != winner.value) {
      concerns_.push_back({claim.source, Concern::Kind::kConflict,
                           cat(describe(key), " goes to ", winner.source, ", which ",
                               winner.value ? cat("sets ", quote(*winner.value)) : "removes it",
                               "; change a priority or a selector")});
    } else if (enforcer == nullptr) {
      enforcer = &claim;
    }
  }
  // A standing claim is not ours to enforce, but one of ours hands over to it without a gap.
  if (enforcer != nullptr) move_mark(after, key, winner.value, enforcer->source);
  if (entry.intact()) move_mark(after, key, winner.value, winner.source);

  // A release gives back what someone else last set.
  Holding holding{entry.current};
  if (entry.old != nullptr && (entry.intact() || enforcer == nullptr)) {
    holding = {.was = entry.old->was,
               .was_added = entry.old->was_added,
               .forfeited = entry.old->forfeited};
  } else if (key.kind == MarkKind::kTaint && entry.current) {
    holding.was_added = before_.node.find_taint(key.name, key.effect)->added;
    if (holding.was_added == kZeroTime) holding.was_added.reset();
  }
  // A gate's taint is the gate's whoever put it there, since nothing else would ever lift it.
  if (winner.role == Claim::Role::kGate && enforcer != nullptr) holding = {};
  if (std::ranges::count(entry.owned, winner.value) > 0) {
    if (holding.was) holding.forfeited = std::exchange(holding.was, std::nullopt);
  } else if (all_decided && entry.owned.empty() && holding.forfeited) {
    holding.was = std::exchange(holding.forfeited, std::nullopt);
  }
  if (all_decided && winner.value == holding.was) return;  // A release would have nothing to undo.
  holding.claims = std::move(entry.claims);
  after.ledger.marks.emplace_hint(after.ledger.marks.end(), key, std::move(holding));
}

Draft Claims::settle(bool keep_marks) && {
  Draft after{before_.node, {before_.ledger.uid}, before_.movers};
  for (auto& [key, held] : entries_) {
    if (restraints_.pinned.contains(key)) {
      if (held.old != nullptr) after.ledger.marks[key] = *held.old;
    } else if (held.is_unclaimed()) {
      release(key, held, keep_marks, after);
    } else {
      award(key, held, after);
    }
  }
  return after;
}

}  // namespace nodemark
