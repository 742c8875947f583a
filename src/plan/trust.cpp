#include "plan/trust.h"

#include <algorithm>

#include "model/keys.h"
#include "plan/want.h"

namespace nodemark {

Ledger demoted(Ledger ledger, const RuleSet& rules, const PlanContext& context) {
  for (auto& [key, holding] : ledger.marks) {
    for (Claim& claim : holding.claims) {
      if (decides(claim.source, rules, context)) continue;
      claim.priority = kUnproven;
      claim.role = Claim::Role::kMark;
    }
  }
  return ledger;
}

Ledger believed(Ledger ledger, const Node& node, const RuleSet& rules, const PlanContext& context) {
  ledger = demoted(std::move(ledger), rules, context);
  // The webhook knows only stored rules, and sets no restricted label.
  const bool registered = ledger.uid.empty();
  for (auto& [key, holding] : ledger.marks) {
    const bool intact = holding.winner().value == get_mark(node, key);
    std::erase_if(holding.claims, [&](const Claim& claim) {
      return (registered && !is_stored_source(claim.source)) ||
             !(intact || decides(claim.source, rules, context));
    });
    // A release may take a restricted label off, but never put one on.
    const bool restricted = key.kind == MarkKind::kLabel && !kubelet_may_set(key.name);
    const bool only_ours = !registered && !holding.was && intact &&
                           std::ranges::all_of(holding.claims, [&, key = key](const Claim& claim) {
                             return claim.value == get_mark(node, key);
                           });
    if (restricted && !only_ours) holding.claims.clear();
    if (restricted) holding.forfeited.reset();
  }
  for (auto& [source, state] : ledger.progress) {
    const bool cordons = ledger.claim(MarkKey::cordon(), source) != nullptr;
    state = {.phase = cordons ? Phase::kClosed : Phase::kNone, .gated_since = state.gated_since};
  }
  std::erase_if(ledger.progress, [](const auto& entry) { return entry.second == Progress(); });
  return ledger;
}

}  // namespace nodemark
