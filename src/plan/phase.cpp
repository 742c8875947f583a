#include "plan/phase.h"

#include "model/keys.h"

namespace nodemark {
namespace {

Phase choose(const Progress& state, const PhaseFacts& facts) {
  using Pods = PhaseFacts::Pods;
  if (facts.pods == Pods::kToMove) return facts.counts ? Phase::kEvicting : Phase::kChecking;
  if (facts.claims && !facts.counts) return Phase::kClaimed;
  if (facts.pods == Pods::kUngranted && state.moves_pods()) return state.phase;
  if (facts.drained) return Phase::kDrained;
  if (facts.cordons || (facts.lasts && facts.counts)) return Phase::kClosed;
  return Phase::kNone;
}

}  // namespace

Progress next_phase(Progress state, const PhaseFacts& facts, Time now) {
  const Phase before = state.phase;
  const bool moved_pods = state.moves_pods();
  state.phase = choose(state, facts);
  if (state.moves_pods() || state.phase == Phase::kClaimed) {
    if (state.phase != before) state.since = now;
    return state;
  }
  // An owner that had no Ready pod has none to get back.
  std::erase_if(state.displaced,
                [&](const Displaced& one) { return one.ready == 0 || !facts.awaits_placement; });
  if (state.displaced.empty()) {
    state.since.reset();
    return state;
  }
  if (moved_pods) state.since = now;
  if (state.phase == Phase::kNone) state.phase = Phase::kPlacing;
  return state;
}

bool counts(const Ledger& ledger, const Atom& source, const Rule* rule, Time now) {
  const Progress& state = ledger.progress_of(source);
  if (!state.displaced.empty() || state.turn) return true;
  // A rollout's node counts for its turn, though its marks may stay.
  if (rule != nullptr && rule->rollout) return state.phase == Phase::kEvicting;
  switch (state.phase) {
    case Phase::kClaimed:
      return now < state.since.value_or(Time()) + kClaimLifetime;
    case Phase::kEvicting:
      return true;
    case Phase::kClosed:
      // The turn of a notice that evicts nothing lasts as long as the notice.
      return !is_notice_source(source) ||
             std::ranges::none_of(ledger.marks, [&](const auto& entry) {
               return entry.first.evicts() && entry.second.claim_of(source) != nullptr;
             });
    case Phase::kChecking:
    case Phase::kDrained:
      // A notice's turn ends once its pods are placed.
      if (is_notice_source(source)) return false;
      return ledger.claim(MarkKey::cordon(), source) != nullptr ||
             (state.phase == Phase::kDrained && rule != nullptr && rule->when);
    default:
      return false;
  }
}

bool has_drained(const Node& node, const Ledger& ledger, const Atom& source,
                 const DrainResult& result) {
  const Progress& state = ledger.progress_of(source);
  const bool just_now = state.moves_pods() && result.finished && result.finished->threat.drain &&
                        result.finished->since == state.since;
  // The annotation tells of a drain that came before the evictions now under way.
  return node.unschedulable &&
         (state.phase == Phase::kDrained || just_now ||
          (state.moves_pods() &&
           ledger.claim(MarkKey::annotation(kDrainedAnnotation), source) != nullptr));
}

Result<Ledger> end_turn(Ledger ledger) {
  bool any = false;
  for (auto [source, state] : std::map(ledger.progress)) {
    if (!state.turn && !state.awaits_placement() && state.control_plane == 0) continue;
    any = true;
    state.control_plane = 0;
    if (state.turn) {
      state.turn->called_done = true;
    } else if (state.awaits_placement()) {
      state.displaced.clear();
      state.since.reset();
      if (state.phase == Phase::kPlacing) state.phase = Phase::kNone;
    }
    ledger.set_progress(source, state);
  }
  if (any) return ledger;
  const bool evicting = std::ranges::any_of(
      ledger.progress, [](const auto& entry) { return entry.second.moves_pods(); });
  return fail(
      evicting ? "its pods are still being evicted; `nodemark explain node` says what is in the way"
               : "it has no turn, and waits for nothing");
}

}  // namespace nodemark
