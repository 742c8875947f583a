#include "plan/rename.h"

#include <algorithm>

#include "plan/select.h"

namespace nodemark {
namespace {

void hand_over(const Atom& from, const Atom& to, Ledger& ledger) {
  for (auto& [key, holding] : ledger.marks) {
    if (holding.claim_of(from) == nullptr) continue;
    std::erase_if(holding.claims, [&](const Claim& claim) { return claim.source == to; });
    for (Claim& claim : holding.claims) {
      if (claim.source == from) claim.source = to;
    }
  }
  Progress state = std::move(ledger.progress.extract(from).mapped());
  if (!state.turn && state.round) state.formerly = from;
  ledger.set_progress(to, state);
}

}  // namespace

void follow_renames(Ledger& ledger, const Node& node, const RuleSet& rules, Time now) {
  std::vector<Atom> lost;
  for (const auto& [source, state] : ledger.progress) {
    if (!state.work.empty() && rules.has_lost(source)) lost.push_back(source);
  }
  for (const Atom& source : lost) {
    const auto heir = std::ranges::find_if(rules.rules(), [&](const Rule& rule) {
      // One that has been at work beside the lost rule has turns of its own.
      const Progress& own = ledger.progress_of(rule.source);
      const bool is_new = (own == Progress() && !rule.pick) ||
                          (own.work.empty() && now - kRenameTime < rule.birth.time);
      return is_new && !rule.dry_run && rule.work == ledger.progress_of(source).work &&
             matches(rule.nodes, node);
    });
    if (heir != rules.rules().end()) hand_over(source, heir->source, ledger);
  }
}

std::optional<Time> rename_possible_until(const Rule& rule, const RuleSet& rules, Time now) {
  if (rule.birth.time == Time::max() || now >= rule.birth.time + kRenameTime) return std::nullopt;
  const bool has_twin =
      !rule.work.empty() && std::ranges::any_of(rules.rules(), [&](const Rule& other) {
        return other.birth < rule.birth && other.work == rule.work;
      });
  return has_twin ? std::optional(rule.birth.time + kRenameTime) : std::nullopt;
}

}  // namespace nodemark
