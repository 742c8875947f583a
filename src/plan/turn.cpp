#include "plan/turn.h"

#include "base/text.h"
#include "model/keys.h"
#include "plan/tolerate.h"
#include "plan/trust.h"

namespace nodemark {
namespace {

bool has_closed_gate(const Ledger& ledger) {
  return std::ranges::any_of(ledger.marks, [](const auto& entry) {
    return entry.second.winner().role == Claim::Role::kGate;
  });
}

// Someone may be at work on the machine.
bool is_held_by_hand(const Ledger& ledger) {
  return std::ranges::any_of(ledger.progress, [](const auto& entry) {
    return is_hand_hold(entry.first) && entry.second.phase != Phase::kNone;
  });
}

// Leaves a turn that is over in the phase kNone.
class Mover {
 public:
  Mover(const TurnFacts& facts, const Rollout& rollout, Turn& turn, Progress& state,
        std::optional<Time>& replan_at)
      : facts_(facts),
        rollout_(rollout),
        turn_(turn),
        state_(state),
        replan_at_(replan_at),
        now_(facts.context.now),
        window_(facts.rule.window(now_)),
        paused_(why_paused(&facts.rule, facts.rule.source, facts.node, facts.ledger,
                           facts.context.budgets) ||
                (rollout.reboots && is_held_by_hand(facts.ledger))) {}

  // Says whether the node keeps its turn.
  bool move_on() && {
    // The write that records a new boot also closes the gates that it affects.
    const bool was_verifying = is(Phase::kVerifying);
    if (std::exchange(turn_.found_pods, false)) {
      turn_.phase = Phase::kEvicting;
      turn_.reboot_by.reset();
    } else if (is(Phase::kEvicting)) {
      follow_evictions();
    }
    if (std::exchange(turn_.called_done, false)) return take_done();
    if (is(Phase::kDrained) || is(Phase::kRebooting)) await_work();
    if (was_verifying && is_healthy()) turn_.phase = Phase::kPlacing;
    if (is(Phase::kPlacing) && state_.displaced.empty()) {
      turn_.phase = Phase::kSettling;
      turn_.timed_from = now_;
    }
    if (is(Phase::kSettling) && has_lasted(rollout_.settle)) turn_.phase = Phase::kNone;
    if (is(Phase::kSettling) || is(Phase::kNone)) return true;
    if (may_be_stopped()) {
      state_.cut_short = !window_.open;
      if (!window_.open) return false;
      keep_earliest(replan_at_, window_.until);
    }
    if (has_lasted(rollout_.timeout)) return true;
    // The time of a pause is not the node's fault.
    turn_.timed_from =
        paused_ && may_be_stopped() ? std::nullopt : std::optional(turn_.timed_from.value_or(now_));
    return true;
  }

 private:
  bool is(Phase phase) const { return turn_.phase == phase; }

  bool has_lasted(Duration time) {
    if (!turn_.timed_from) return false;
    if (now_ < *turn_.timed_from + time) keep_earliest(replan_at_, *turn_.timed_from + time);
    return now_ >= *turn_.timed_from + time;
  }

  // Whether an eviction or a reboot is still to come.
  bool may_be_stopped() const {
    return is(Phase::kEvicting) ||
           (rollout_.reboots && !turn_.signalled && (is(Phase::kDrained) || is(Phase::kRebooting)));
  }

  void follow_evictions() {
    if (state_.moves_pods()) {
      turn_.boot_id = facts_.node.info.boot_id;
    } else if (facts_.rule.gives_nodes_back()) {
      turn_.phase = Phase::kDrained;
      state_.round = rollout_.round;
    } else {
      turn_.phase = Phase::kPlacing;
    }
  }

  void await_work() {
    const bool rebooted =
        rollout_.until == Rollout::Until::kRebooted && facts_.node.info.boot_id != turn_.boot_id;
    if (rebooted || (!facts_.selected && !turn_.signalled)) {
      turn_.phase = Phase::kVerifying;
    } else if (!turn_.signalled) {
      const bool orders = rollout_.reboots && !paused_ && facts_.node.unschedulable &&
                          state_.phase == Phase::kDrained;
      state_.round = rollout_.round;
      turn_.phase = orders ? Phase::kRebooting : Phase::kDrained;
      turn_.reboot_by = orders ? window_.until : std::nullopt;
    }
  }

  bool is_healthy() const {
    const bool still_due = facts_.rule.when && facts_.triggered && facts_.selected &&
                           rollout_.until == Rollout::Until::kRebooted;
    return facts_.node.ready() && !has_closed_gate(facts_.ledger) &&
           facts_.context.unread.empty() && !still_due;
  }

  bool take_done() {
    if (is(Phase::kDrained) && rollout_.until == Rollout::Until::kDone) {
      turn_.phase = Phase::kVerifying;
      return true;
    }
    // A rule whose marks stay still wants the node, so it goes to the back of the queue.
    if (is(Phase::kEvicting) && !facts_.rule.gives_nodes_back()) return false;
    if (facts_.rule.gives_nodes_back())
      state_.round = state_.round && !is(Phase::kEvicting) ? state_.round : rollout_.round;
    state_.displaced.clear();
    turn_.phase = Phase::kNone;
    return true;
  }

  const TurnFacts& facts_;
  const Rollout& rollout_;
  Turn& turn_;
  Progress& state_;
  std::optional<Time>& replan_at_;
  const Time now_;
  const WindowState window_;
  const bool paused_;
};

}  // namespace

bool runs_to_its_end(const Rule& rule, const Progress& state) {
  return rule.gives_nodes_back() && state.turn &&
         (state.turn->phase != Phase::kEvicting || !state.moves_pods());
}

Place next_turn(const TurnFacts& facts, Progress& state, std::optional<Time>& replan_at) {
  const auto& [rule, node, ledger, context, selected, triggered] = facts;
  const Progress& old = ledger.progress_of(rule.source);
  state.turn = old.turn;
  if (rule.gives_nodes_back()) state.round = old.round;
  if (state.turn && rule.rollout &&
      !Mover(facts, *rule.rollout, *state.turn, state, replan_at).move_on()) {
    if (const std::optional<Time> from = state.turn->timed_from; from && state.cut_short)
      state.spent = std::chrono::floor<std::chrono::seconds>(context.now - *from);
    state.turn.reset();
    state.round.reset();
    return Place::kGivenBack;
  }
  if (state.turn && state.turn->phase == Phase::kNone) state.turn.reset();
  if (old.cut_short) state.spent = old.spent;
  if (!rule.gives_nodes_back()) return Place::kApplies;
  if (state.turn && old.turn && old.turn->found_pods) return Place::kDrainsAgain;
  if (state.turn && state.turn->phase != Phase::kPlacing && state.turn->phase != Phase::kSettling)
    return Place::kApplies;
  const Atom round = rule.rollout.value_or(Rollout()).round;
  if (!triggered) state.round.reset();
  // Within one second, the order of the two is lost with a restart.
  if (!rule.when && node.birth.time > rule.edited.time &&
      context.mode != PlanContext::Mode::kRegistration)
    state.round = round;
  // A turn that ends in this write is not followed by another before the fleet has seen it end.
  return old.turn || state.round == round || !selected || !triggered ? Place::kServed : Place::kDue;
}

Turn begin_turn(const Rule& rule, const Node& node, const Ledger& ledger, Time now) {
  const Atom& source = rule.source;
  // Earlier attempts count towards the timeout, but leave this one a chance.
  const Duration spent =
      std::min(ledger.progress_of(source).spent, rule.rollout.value_or(Rollout()).timeout * 9 / 10);
  const bool was_closed = std::ranges::any_of(ledger.marks, [&](const auto& entry) {
    const Claim* claim = entry.second.claim_of(source);
    return claim != nullptr && claim->value && closes(entry.first);
  });
  return {.began = now,
          .timed_from = now - spent,
          .boot_id = node.info.boot_id,
          .was_closed = was_closed};
}

bool is_overdue(const Rule& rule, const Turn& turn, Time now) {
  return rule.rollout && turn.phase != Phase::kSettling && turn.timed_from &&
         now >= *turn.timed_from + rule.rollout->timeout;
}

std::string describe_turn(const Node& node, const Ledger& ledger, const Atom& source,
                          const Rule* rule) {
  const Progress& state = ledger.progress_of(source);
  const Rollout rollout = rule != nullptr ? rule->rollout.value_or(Rollout()) : Rollout();
  switch (state.shown_phase()) {
    case Phase::kChecking:
    case Phase::kEvicting:
      return "its pods to be evicted";
    case Phase::kRebooting:
      return state.turn && state.turn->signalled
                 ? "it to come back from its reboot"
                 : "its agent to reboot it, which takes --reboot-pid";
    case Phase::kVerifying:
      if (!node.ready()) return "it to be Ready";
      if (has_closed_gate(ledger)) return "its gates to open";
      return rule != nullptr && rule->when ? "the cause under `when` to go"
                                           : "a last check of its health";
    case Phase::kSettling:
      return "the pause at the end of its turn";
    case Phase::kDrained:
      if (!state.turn || state.turn->phase != Phase::kDrained) break;
      if (rollout.reboots && is_held_by_hand(ledger))
        return cat("`nodemark uncordon ", node.name, "`, since it is held by hand");
      return rollout.until == Rollout::Until::kRebooted ? "a reboot"
                                                        : cat("`nodemark done ", node.name, "`");
    default:
      break;
  }
  return state.displaced.empty() ? ""
                                 : cat("the pods of ", to_string(state.displaced.front().owner),
                                       " to be Ready elsewhere");
}

void withdraw_order(Progress& state) {
  if (!state.turn || state.turn->phase != Phase::kRebooting || state.turn->signalled) return;
  state.turn->phase = Phase::kDrained;
  state.turn->reboot_by.reset();
}

bool forbids_reboot(const Pod& pod) {
  return pod.is_workload() && !pod.deleted_by && repels({kUnschedulableTaint}, pod.tolerations);
}

std::optional<Atom> reboot_order(const Node& node, const Ledger& ledger, Time now) {
  if (came_with_node(ledger, node) || !node.unschedulable || is_held_by_hand(ledger))
    return std::nullopt;
  for (const auto& [source, state] : ledger.progress) {
    // Release 0.1.0 may have given the node back, and left the turn in the ledger's extension.
    const std::optional<Turn>& turn = state.turn;
    if (state.phase == Phase::kDrained && turn && turn->phase == Phase::kRebooting &&
        !turn->signalled && !turn->called_done && !turn->found_pods &&
        turn->boot_id == node.info.boot_id && now < turn->reboot_by.value_or(Time::max())) {
      return source;
    }
  }
  return std::nullopt;
}

}  // namespace nodemark
