#include "plan/consent.h"

#include <algorithm>

#include "model/keys.h"
#include "plan/phase.h"

namespace nodemark {
namespace {

using Verdict = Grant::Verdict;

// Whether the machine goes either way, or this process was told to go past the brake.
bool is_exempt(const Party& party, bool doomed, const PlanContext& context) {
  if (context.mode == PlanContext::Mode::kUnbraked || context.mode == PlanContext::Mode::kEndState)
    return true;
  if (party.match == nullptr) return false;
  const Rule& rule = *party.rule;
  // Such an agent may have the right to nothing but its node.
  if (kind_of(party.source) == SourceKind::kAgent && rule.disruption.ignore_budgets) return true;
  return rule.disruption.cannot_wait(context.now) ||
         (doomed && rule.when && !rule.when->notices.empty());
}

// Whether the ledger shows that the step is part of the evictions under way.
bool is_under_way(const Step& step, const Atom& source, const Draft& start) {
  if (!step.ends_pods()) return false;
  if (step.key.kind == MarkKind::kLabel)
    return start.ledger.progress_of(source).phase == Phase::kEvicting;
  const MarkKey stand_in = MarkKey::taint(step.key.name, Effect::kNoSchedule);
  const Claim* claim = start.ledger.claim(stand_in, source);
  if (claim != nullptr && claim->role == Claim::Role::kStep) return claim->value == step.value;
  return get_mark(start.node, stand_in).has_value();
}

bool is_needed(const Step& step, const Hold& hold) {
  return step.key.kind != MarkKind::kLabel || !step.daemon_sets.empty() ||
         step.key.name == kLoadBalancerLabel || hold.needed_labels.contains(step.key.name);
}

// Under a hold a new node still gets the taints without which pods would land where they must not.
bool is_free_for_joiner(const Step& step, const RuleMemory* memory) {
  if (step.key.kind == MarkKind::kCordon) return false;
  if (memory == nullptr || !memory->hold || !is_needed(step, *memory->hold)) return true;
  return step.key.kind == MarkKind::kTaint &&
         (step.kind == Step::Kind::kGate || memory->was_synced ||
          memory->hold->kept_taints.contains(step.key.name));
}

void move_steps(Need& from, Need& to, const std::function<bool(const Step&)>& moves) {
  std::ranges::copy_if(from.steps, std::back_inserter(to.steps), moves);
  std::erase_if(from.steps, moves);
}

}  // namespace

Consent seek_consent(const Party& party, const Need& need, const Draft& start, bool doomed,
                     const PlanContext& context) {
  const Atom& source = party.source;
  const Progress& state = start.ledger.progress_of(source);
  Consent out{.waiting = need, .exempt = is_exempt(party, doomed, context)};
  out.counts =
      state.phase != Phase::kClaimed && counts(start.ledger, source, party.rule, context.now);
  if (need.empty() || party.gives_back()) return out;
  const bool needs_turn = party.rule != nullptr && party.rule->rollout && !state.turn;

  const bool occupied =
      state.phase == Phase::kChecking && context.result(source).occupied == state.since;
  const RuleMemory* memory = recall(context.memory, source, party.rule);
  move_steps(out.waiting, out.going, [&](const Step& step) {
    if (need.turn || (step.ends_pods() && occupied)) return false;
    return (state.moves_pods() && is_under_way(step, source, start)) ||
           (party.joining() && !party.lingers() && is_free_for_joiner(step, memory));
  });
  const bool may_go_on =
      (state.moves_pods() && !occupied) || (state.phase == Phase::kDrained && out.counts);
  const bool has_cordon =
      start.node.unschedulable || start.ledger.claim(MarkKey::cordon(), source) != nullptr;
  if (may_go_on && has_cordon && !need.turn) std::swap(out.going.drain, out.waiting.drain);
  if (out.exempt && !party.lingers())
    out.counts = out.counts || request_for(source, party.rule, need).may_disrupt();
  const Grant& grant = context.grant(source);
  // What was under way as harmless has been found to end pods, and the fleet has made room.
  if (grant.verdict == Verdict::kCounted && !out.going.empty() && !party.lingers())
    out.counts = out.counts || grant.request->threat.may_end_pods();
  out.begins_turn = needs_turn && out.counts && state.moves_pods() && !need.turn &&
                    party.rule->may_disrupt(context.now);
  if (out.waiting.empty() || party.lingers()) return out;

  const auto ask = [&] {
    DisruptionRequest request = request_for(source, party.rule, out.waiting);
    request.needs_turn = needs_turn;
    request.cut_short = state.cut_short;
    request.waiting_since = state.waiting_since;
    if (!needs_turn) return request;
    if (grant.waits() && !request.waiting_since) {
      request.waiting_since = grant.given;
      request.control_plane = grant.control_plane;
    }
    // Any rule's record will do, since this may be that rule under a new name.
    for (const auto& [other, theirs] : start.ledger.progress)
      request.control_plane = std::max(request.control_plane, theirs.control_plane);
    return request;
  };
  DisruptionRequest request = ask();
  const bool judged = grant.request != nullptr && grant.request->covers(request);
  const Verdict verdict = judged ? grant.verdict : Verdict::kNone;
  // Only a stored rule or a file's is asked whether it strands a workload.
  const SourceKind kind = kind_of(source);
  const bool trivial =
      (kind == SourceKind::kAgent || kind == SourceKind::kNotice) && !request.may_disrupt();
  // A window may have closed since the fleet's consent.
  const bool stale = verdict == Verdict::kCounted && party.rule != nullptr &&
                     !party.rule->may_disrupt(context.now);
  if (out.exempt || trivial || (judged && grant.consents() && !stale)) {
    out.going = need;
    out.waiting = {};
    out.counts = out.counts || verdict == Verdict::kCounted;
    out.begins_turn = needs_turn && (out.begins_turn || need.turn || verdict == Verdict::kCounted);
    return out;
  }
  if (verdict == Verdict::kHeld && memory != nullptr && memory->hold) {
    move_steps(out.waiting, out.going,
               [&](const Step& step) { return !is_needed(step, *memory->hold); });
    if (out.waiting.empty()) return out;
    request = ask();
  }
  out.request = std::move(request);
  out.answered = verdict != Verdict::kNone;
  out.claims = verdict == Verdict::kClaim;
  return out;
}

}  // namespace nodemark
