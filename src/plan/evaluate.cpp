#include "plan/evaluate.h"

#include <algorithm>

#include "base/text.h"
#include "model/keys.h"
#include "plan/gate.h"
#include "plan/phase.h"
#include "plan/select.h"
#include "plan/trust.h"

namespace nodemark {
namespace {

// What all the rules' annotations for one node may expand to. Far fewer fit on it.
constexpr std::size_t kMostAnnotationBytes = std::size_t{4} << 20U;

class Evaluation {
 public:
  Evaluation(const RuleSet& rules, const Draft& start, const Draft& before,
             const PlanContext& context, const Restraints& restraints)
      : rules_(rules),
        start_(start),
        original_(start.node),
        before_(before),
        context_(context),
        restraints_(restraints),
        decides_([&](const Atom& source) { return decides(source, rules, context); }),
        claims_(before, decides_, restraints, out_.concerns) {}

  Wanted run() && {
    for (const auto& [source, state] : before_.ledger.progress) {
      progress_.set_progress(source,
                             decides_(source) ? lapsed(source, state) : left(source, state));
    }
    for (const Rule& rule : context_.notice_rules) evaluate(rule);
    for (const Rule* rule : rules_.candidates(claims_.view(), before_.ledger)) evaluate(*rule);
    for (const Match& match : out_.matches) {
      if (match.in_force && match.rule->gate) apply_gate(match, *match.rule->gate);
    }
    out_.draft = std::move(claims_).settle(rules_.releases().keep_marks);
    out_.draft.ledger.progress = std::move(progress_.progress);
    return std::move(out_);
  }

 private:
  // What is remembered of a rule that is not in force. A picked node keeps its place until it is
  // Ready and its pods are placed, so that rolling maintenance waits for both.
  Progress lapsed(const Atom& source, const Progress& old) const {
    Progress state{old.phase, old.since, old.displaced};
    const Rule* rule = find_rule(source, rules_, context_);
    if (rule == nullptr) return state;
    state.picked = old.picked && rule->pick && (!original_.ready() || !old.displaced.empty());
    state.gate_opened = old.gate_opened && rule->gate;
    if (rule->gives_nodes_back() && !rule->when && !rule->has_expired(context_.now))
      state.round = old.round;
    if (state.round) std::tie(state.work, state.formerly) = std::tie(old.work, old.formerly);
    return state;
  }

  // What is another process's stands, and so does that of a rule which is lost but not released.
  // But no machine is rebooted for a rule that can no longer ask for it, or be told to stop.
  Progress left(const Atom& source, Progress state) const {
    if (state.turn && (rules_.has_lost(source) || rules_.find(source) != nullptr ||
                       why_paused(nullptr, source, original_, before_.ledger, context_.budgets)))
      withdraw_order(state);
    return state;
  }

  // Whether the node was created after the rule's last edit, and the rule has applied to it since
  // it was first seen. Its pods, if any, came knowing of the rule.
  bool is_joining(const Rule& rule) const {
    if (original_.birth <= rule.edited || context_.now >= original_.birth.time + kJoiningAge)
      return false;
    using Standing = Report::Standing;
    const Standing standing =
        context_.previous != nullptr ? context_.previous->standing : Standing::kUnseen;
    if (standing == Standing::kUninitialized) return true;
    if (standing != Standing::kUnseen) {
      const Outcome* last = context_.previous->outcome(rule.source);
      return last != nullptr && last->joining;
    }
    // Another process may have seen it, and then wrote a ledger with the node's uid. That write
    // hides which came first within one second.
    const Ledger& ledger = start_.ledger;
    return came_with_node(ledger, original_) ||
           (original_.birth.time > rule.edited.time &&
            !ledger.progress_of(rule.source).waiting_since &&
            std::ranges::count(ledger.sources(), rule.source) > 0);
  }

  void evaluate(const Rule& rule) {
    bool selected = matches(rule.nodes, claims_.view());
    const Atom row = selected && rule.table ? rule.table->key_of(claims_.view()) : Atom();
    if (selected && rule.table && rule.table->find(row) == nullptr) {
      out_.without_row.push_back(rule.source);
      selected = false;
    }
    const Progress& old = before_.ledger.progress_of(rule.source);
    const bool finishes = rule.rollout && runs_to_its_end(rule, old);
    // A machine that has been told to reboot is seen back up.
    const bool is_down = finishes && old.turn && old.turn->signalled;
    if ((!selected && !finishes) || (rule.has_expired(context_.now) && !is_down)) return;
    if (!rule.has_expired(context_.now)) keep_earliest(out_.replan_at, rule.expires);
    Match& match = out_.matches.emplace_back(Match{&rule});
    if (row != original_.name) match.row = row;
    Progress state{old.phase, old.since, old.displaced};
    state.gate_opened = old.gate_opened && rule.gate;
    state.unknown = old.unknown;
    if (rule.when) {
      state.triggered = old.triggered;
      state.clear_at = old.clear_at;
      match.trigger =
          evaluate_when(*rule.when, claims_.view(), context_.now, state, out_.replan_at);
      if (match.trigger == Trigger::kOff && cause_is_unknown(rule))
        match.trigger = Trigger::kLingering;
      if (match.trigger == Trigger::kOff && !finishes) return;
    }
    const bool triggered = match.trigger == Trigger::kOn;
    if (finishes) match.trigger = selected ? Trigger::kOn : Trigger::kLingering;
    match.joining = is_joining(rule);
    if (match.joining) keep_earliest(out_.replan_at, original_.birth.time + kJoiningAge);
    state.picked = rule.pick && context_.grant(rule.source).member.value_or(old.picked);
    match.in_force = !rule.dry_run && (!rule.pick || state.picked);
    if (match.in_force && rule.rollout)
      follow_turn({rule, original_, start_.ledger, context_, selected, triggered}, match, state);

    auto [wishes, skipped, concerns] = expand_marks(rule, claims_.view());
    if (match.in_force || rule.dry_run) {
      std::ranges::move(concerns, std::back_inserter(out_.concerns));
      for (const MarkSpec* mark : skipped) keep_last_values(rule, *mark, wishes);
    }
    // A pick must not prefer the nodes on which its templates yield nothing.
    match.has_marks = (rule.dry_run || (rule.pick && !wishes.empty())) && has_all(wishes);
    if (rule.dry_run && rule.drain && !has_drained(original_, start_.ledger, rule.source, {}))
      match.has_marks = false;
    if (rule.dry_run) return;
    if (match.in_force) {
      drop_what_cannot_fit(rule, wishes);
      if (match.place == Place::kGivenBack && !old.turn.value_or(Turn()).was_closed)
        std::erase_if(wishes, [](const Wish& wish) { return wish.value && closes(wish.key); });
      for (const Wish& wish : wishes) claims_.add(rule, wish);
      match.drained =
          rule.drain && match.place != Place::kGivenBack && match.place != Place::kDrainsAgain &&
          has_drained(original_, start_.ledger, rule.source, context_.result(rule.source));
      if (match.drained) record(rule, kDrainedAnnotation, left_pods(rule) ? "false" : "true");
    }
    progress_.set_progress(rule.source, state);
  }

  void follow_turn(const TurnFacts& facts, Match& match, Progress& state) {
    const Rule& rule = facts.rule;
    match.place = next_turn(facts, state, out_.replan_at);
    if (rule.gives_nodes_back()) {
      match.in_force = match.place == Place::kApplies || match.place == Place::kDrainsAgain ||
                       (match.place == Place::kDue && !restraints_.benched.contains(rule.source));
    }
    if (state.turn || state.round) state.work = rule.work;
    if (match.place == Place::kServed)
      state.formerly = facts.ledger.progress_of(rule.source).formerly;
    if (rule.rollout && state.spent >= rule.rollout->timeout) {
      out_.concerns.push_back(
          {rule.source, Concern::Kind::kBlocked,
           "its turns have taken longer than the timeout, and the window has closed on them; "
           "`nodemark plan` says what is in the way"});
    }
    if (!state.turn || !is_overdue(rule, *state.turn, context_.now)) return;
    out_.concerns.push_back({rule.source, Concern::Kind::kHalted,
                             cat("its turn has passed its timeout, and still waits for ",
                                 describe_turn(original_, start_.ledger, rule.source, &rule))});
  }

  // A template that has come to give something invalid takes nothing away.
  void keep_last_values(const Rule& rule, const MarkSpec& mark, std::vector<Wish>& wishes) const {
    for (const auto& [key, holding] : before_.ledger.marks) {
      const Claim* old = holding.claim_of(rule.source);
      if (old != nullptr && old->role == Claim::Role::kMark && key.kind == mark.kind &&
          mark.effect.value_or(key.effect) == key.effect && mark.key.could_yield(key.name) &&
          std::ranges::count(wishes, key, &Wish::key) == 0)
        wishes.push_back({key, old->value, mark.action == MarkSpec::Action::kSetIfAbsent});
    }
  }

  bool left_pods(const Rule& rule) const {
    const Claim* told = start_.ledger.claim(MarkKey::annotation(kDrainedAnnotation), rule.source);
    return told != nullptr ? told->value == "false" : context_.result(rule.source).left_pods;
  }

  void record(const Rule& rule, const Atom& annotation, const Atom& value) {
    claims_.add(MarkKey::annotation(annotation),
                {.source = rule.source, .value = value, .role = Claim::Role::kStep});
  }

  void drop_what_cannot_fit(const Rule& rule, std::vector<Wish>& wishes) {
    const auto is_too_much = [&](const Wish& wish) {
      if (wish.key.kind != MarkKind::kAnnotation || !wish.value) return false;
      annotation_bytes_ += wish.value->view().size();
      return annotation_bytes_ > kMostAnnotationBytes;
    };
    if (std::erase_if(wishes, is_too_much) == 0) return;
    out_.concerns.push_back({rule.source, Concern::Kind::kInvalid,
                             "its annotations are skipped: those of all rules expand to more than "
                             "4 MiB for this node"});
  }

  // Unreadable notices are not no notices: a rule that is in force stays so.
  bool cause_is_unknown(const Rule& rule) const {
    return rule.when && !rule.when->notices.empty() && !read_notices(original_) &&
           std::ranges::count(before_.ledger.sources(), rule.source) > 0;
  }

  bool has_all(std::span<const Wish> wishes) const {
    return std::ranges::all_of(wishes, [&](const Wish& wish) {
      const MarkValue value = get_mark(original_, wish.key);
      return wish.only_if_absent ? value.has_value() : value == wish.value;
    });
  }

  void apply_gate(const Match& match, const Gate& gate) {
    const Rule& rule = *match.rule;
    const MarkKey key = MarkKey::taint(gate.key, Effect::kNoSchedule);
    const Holding* holding = before_.ledger.find(key);
    const MarkValue current = get_mark(before_.node, key);
    // A taint that is there only as another rule's is no reason to close the gate. That of a rule
    // which has gone is: it may be this gate's, under its old name.
    const auto is_this_gate = [&](const Claim& claim) {
      return claim.source == rule.source ? claim.role == Claim::Role::kGate
                                         : find_rule(claim.source, rules_, context_) == nullptr;
    };
    const bool carried = current && (holding == nullptr || holding->was ||
                                     std::ranges::any_of(holding->claims, is_this_gate));
    Progress state = progress_.progress_of(rule.source);
    state.gated_since = before_.ledger.progress_of(rule.source).gated_since;
    const bool applies = gate.always || carried || state.gated_since;
    const Boot boot = last_boot(original_, context_.now);
    const bool in_service = !carried && !match.joining && !state.gated_since;
    std::optional<ClosedGate> closed;
    if (!restraints_.vetoed.contains({rule.source, key})) {
      closed = evaluate_gate({rule, gate, claims_.view(), boot, carried, in_service}, rules_,
                             context_, state, out_.replan_at);
    }
    if (closed && closed->timed_out && gate.open_on_timeout) {
      closed.reset();
      out_.gates_timed_out.push_back(rule.source);
    }
    const bool watches_boots = gate.always || (closed && boot.time > original_.birth.time);
    if (watches_boots && !gate.daemon_sets.empty() && !boot.id.empty() && !original_.uid.empty()) {
      record(rule, kBootAnnotation, to_string(boot));
    }
    if (closed) {
      claims_.add(key, {rule.source, current.value_or(gate.value), rule.priority, false,
                        Claim::Role::kGate});
      out_.gates.push_back(std::move(*closed));
    } else if (applies) {
      claims_.lift(key, rule.source);
    }
    out_.gate_keys.emplace(key, rule.source);
    progress_.set_progress(rule.source, state);
  }

  const RuleSet& rules_;
  const Draft& start_;
  const Node& original_;
  const Draft& before_;
  const PlanContext& context_;
  const Restraints& restraints_;
  const std::function<bool(const Atom&)> decides_;
  Wanted out_;
  Claims claims_;
  Ledger progress_;
  std::size_t annotation_bytes_ = 0;
};

}  // namespace

Wanted evaluate_rules(const RuleSet& rules, const Draft& start, const Draft& before,
                      const PlanContext& context, const Restraints& restraints) {
  return Evaluation(rules, start, before, context, restraints).run();
}

}  // namespace nodemark
