#include "plan/want.h"

#include <algorithm>

#include "base/text.h"
#include "plan/evaluate.h"

namespace nodemark {
namespace {

// Rules read the node with its marks undone. Each of these two takes something that changes what
// that is from `wanted` into `basis`, and says whether there was any.

bool take_moved_gates(Draft& basis, const Wanted& wanted) {
  const Draft& after = wanted.draft;
  bool changed = false;
  for (const auto& [key, source] : wanted.gate_keys) {
    if (get_mark(basis.node, key) == get_mark(after.node, key)) continue;
    changed = true;
    set_mark(basis.node, key, get_mark(after.node, key));
    basis.movers[key] = after.movers.at(key);
    basis.ledger.marks.erase(key);
    if (const Holding* holding = after.ledger.find(key)) basis.ledger.marks[key] = *holding;
    basis.ledger.set_progress(source, after.ledger.progress_of(source));
  }
  return changed;
}

// A mark that a release keeps is the node's own from then on.
bool take_kept_marks(Draft& basis, const Draft& after) {
  return std::erase_if(basis.ledger.marks, [&](const auto& entry) {
           const auto& [key, old] = entry;
           const MarkValue current = get_mark(basis.node, key);
           return current == old.winner().value && after.ledger.find(key) == nullptr &&
                  get_mark(after.node, key) == current && current != old.was;
         }) > 0;
}

}  // namespace

const Rule* find_rule(const Atom& source, const RuleSet& rules, const PlanContext& context) {
  const auto found = std::ranges::find(context.notice_rules, source, &Rule::source);
  return found != context.notice_rules.end() ? &*found : rules.find(source);
}

bool decides(const Atom& source, const RuleSet& rules, const PlanContext& context) {
  const Rule* rule = find_rule(source, rules, context);
  if (rule != nullptr) return !rule->dry_run;
  return rules.releases().cover(source) ||
         std::ranges::any_of(context.notice_prefixes, [&](const std::string& prefix) {
           return source.view().starts_with(prefix);
         });
}

const Match* Wanted::in_force(const Atom& source) const {
  const auto found = std::ranges::find_if(
      matches, [&](const Match& match) { return match.in_force && match.rule->source == source; });
  return found != matches.end() ? &*found : nullptr;
}

// The rules are evaluated again until what they read stands still, so that one write does it all.
Wanted want(const RuleSet& rules, const Draft& start, const PlanContext& context,
            const Restraints& restraints) {
  constexpr int kMostPasses = 8;
  Wanted wanted = evaluate_rules(rules, start, start, context, restraints);
  const bool steady =
      wanted.draft.movers.empty() && wanted.draft.ledger.marks == start.ledger.marks;
  if (steady || (start.ledger.marks.empty() && wanted.gate_keys.empty())) return wanted;
  Draft basis = start;
  for (int pass = 1;; ++pass) {
    const bool gates_moved = take_moved_gates(basis, wanted);
    if (!take_kept_marks(basis, wanted.draft) && !gates_moved) return wanted;
    if (pass == kMostPasses) break;
    std::vector<Atom> timed_out = std::move(wanted.gates_timed_out);
    wanted = evaluate_rules(rules, start, basis, context, restraints);
    wanted.gates_timed_out = std::move(timed_out);
  }
  for (const auto& [key, source] : wanted.gate_keys) {
    wanted.concerns.push_back(
        {source, Concern::Kind::kConflict,
         cat("the gate's ", describe(key),
             " does not settle: a rule that reads a gate's taint undoes what opens or closes it")});
  }
  return wanted;
}

}  // namespace nodemark
