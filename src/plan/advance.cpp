#include "plan/advance.h"

#include <algorithm>

#include "model/keys.h"
#include "plan/gate.h"
#include "plan/notice_rules.h"
#include "plan/phase.h"

namespace nodemark {
namespace {

using Mode = PlanContext::Mode;

void add_displaced(std::span<const Displaced> more, Progress& state) {
  for (const Displaced& one : more) {
    if (std::ranges::count(state.displaced, one.owner, &Displaced::owner) == 0)
      state.displaced.push_back(one);
  }
}

class Advancer {
 public:
  Advancer(const RuleSet& rules, const Draft& start, bool doomed, const PlanContext& context,
           Staged& out)
      : rules_(rules),
        start_(start),
        node_(start.node),
        doomed_(doomed),
        context_(context),
        out_(out) {}

  void run(std::span<Course> courses) && {
    for (Course& course : courses) advance(course);
    for (const Match& match : out_.wanted.matches) {
      if (match.in_force) finish(*match.rule);
    }
  }

 private:
  Draft& after() { return out_.wanted.draft; }

  // Says whether the node has it already.
  bool add_own_mark(const MarkKey& key, const Atom& value, const Atom& source) {
    const bool present = get_mark(node_, key).has_value();
    if (get_mark(after().node, key) || (context_.withholds(key) && !present)) return present;
    set_mark(after().node, key, value);
    after().movers[key] = source;
    std::vector<Claim>& claims = after().ledger.marks[key].claims;
    claims.insert(claims.begin(), {source, value, 0, false, Claim::Role::kStep});
    return present;
  }

  // Says whether the node is closed already.
  bool close_for(const Course& course) {
    const Atom& source = course.party.source;
    bool closed = !course.deferred.drain || node_.unschedulable;
    bool stands_in = false;
    for (const Step& step : course.deferred.steps) {
      if (!step.key.evicts()) continue;
      closed = add_own_mark(MarkKey::taint(step.key.name, Effect::kNoSchedule),
                            step.value.value_or(Atom()), source) &&
               closed;
      stands_in = true;
    }
    const std::optional<Time>& since = start_.ledger.progress_of(source).since;
    const MarkKey barrier = MarkKey::taint(kBarrierTaint, Effect::kNoSchedule);
    const bool bars = start_.ledger.claim(barrier, source) != nullptr ||
                      (since && context_.result(source).needs_barrier == since);
    if (stands_in && bars) closed = add_own_mark(barrier, {}, source) && closed;
    return closed;
  }

  // Nothing waits for the pods of a machine that is going, nor of a rule that has gone. An agent's
  // own rules take no place under a limit.
  bool awaits_placement(const Party& party) const {
    return context_.mode == Mode::kLive && !doomed_ && party.rule != nullptr &&
           kind_of(party.source) != SourceKind::kAgent;
  }

  PhaseFacts facts_of(const Course& course) {
    const auto& [party, consent, deferred, stop] = course;
    const bool ungranted =
        !party.gives_back() && !consent.waiting.turn &&
        (consent.waiting.drain || std::ranges::any_of(consent.waiting.steps, &Step::ends_pods));
    using Pods = PhaseFacts::Pods;
    const bool drains_now = consent.going.drain && !deferred.drain && !party.lingers();
    return {.pods = !deferred.empty() ? Pods::kToMove
                    : ungranted       ? Pods::kUngranted
                                      : Pods::kNone,
            .claims = consent.claims,
            .counts = consent.counts,
            .drained = drains_now || (party.match != nullptr && party.match->drained),
            .cordons = after().ledger.claim(MarkKey::cordon(), party.source) != nullptr,
            .lasts = party.match != nullptr && (party.rule->when || is_notice_source(party.source)),
            .awaits_placement = awaits_placement(party)};
  }

  // Until the fleet has answered, the node keeps the taint or stays without it.
  void queue(const Atom& source, const DisruptionRequest& request, bool answered) {
    Progress state = after().ledger.progress_of(source);
    state.waiting_since = request.waiting_since;
    state.cut_short = request.cut_short;
    state.control_plane = request.control_plane;
    after().ledger.set_progress(source, state);
    const MarkKey taint = MarkKey::taint(kWaitingTaint, Effect::kPreferNoSchedule);
    const Grant& grant = context_.grant(source);
    if (answered && !grant.consents() ? grant.verdict == Grant::Verdict::kQueued
                                      : start_.ledger.claim(taint, source) != nullptr)
      add_own_mark(taint, {}, source);
  }

  bool is_due_back(const Rule& rule, const Progress& state) {
    return (rule.gives_nodes_back() && state.turn) ||
           (rule.expires && after().ledger.claim(MarkKey::cordon(), rule.source) != nullptr);
  }

  // An autoscaler would remove the emptied node, and a health check the rebooting one.
  void shield(const Atom& source) {
    for (const MarkKey& key :
         {MarkKey::annotation("cluster-autoscaler.kubernetes.io/scale-down-disabled"),
          MarkKey::annotation("karpenter.sh/do-not-disrupt"),
          MarkKey::label(kNoRemediationLabel)}) {
      add_own_mark(key, "true", source);
    }
  }

  void advance(Course& course) {
    const Atom& source = course.party.source;
    const bool queues =
        course.consent.request && course.consent.request->date && course.consent.answered;
    if (course.consent.request && course.consent.request->needs_turn)
      queue(source, *course.consent.request, course.consent.answered);
    if (std::optional<DisruptionRequest>& request = course.consent.request) {
      for (const auto& [key, mover] : after().movers) {
        if (mover != source || key.kind != MarkKind::kLabel || node_.labels.contains(key.name))
          continue;
        request->new_labels.set(key.name, get_mark(after().node, key));
      }
      keep_earliest(out_.wanted.replan_at, request->due);
      out_.requests.push_back(std::move(*request));
      out_.answered = out_.answered && course.consent.answered;
    }
    if (!course.consent.waiting.empty() || !course.deferred.empty()) out_.unfinished.insert(source);
    const bool closed = close_for(course);
    if (context_.mode == Mode::kRegistration) return;

    const Progress& old = start_.ledger.progress_of(source);
    Progress state = after().ledger.progress_of(source);
    if (old.phase == Phase::kEvicting) add_displaced(context_.result(source).displaced, state);
    // A renamed rule finds the node empty, and must wait for the same pods.
    for (const auto& [other, theirs] : start_.ledger.progress) {
      if (old.phase == Phase::kEvicting && find_rule(other, rules_, context_) == nullptr)
        add_displaced(theirs.displaced, state);
    }
    state = next_phase(std::move(state), facts_of(course), context_.now);
    if (course.consent.begins_turn && course.party.match != nullptr) {
      state.turn = begin_turn(*course.party.rule, node_, start_.ledger, context_.now);
      state.work = course.party.rule->work;
      state.spent = {};
    }
    after().ledger.set_progress(source, state);
    if (course.party.match != nullptr && is_due_back(*course.party.rule, state)) shield(source);
    if (is_notice_source(source) && !doomed_ &&
        counts(after().ledger, source, nullptr, context_.now)) {
      add_own_mark(MarkKey::label(kNoticeTurnLabel), "true", source);
    } else if (queues) {
      add_own_mark(MarkKey::label(kNoticeTurnLabel), "waiting", source);
    }
    if (!course.deferred.empty() && closed && state.phase == old.phase) add_task(course, old);
  }

  void add_task(const Course& course, const Progress& recorded) {
    const Party& party = course.party;
    const bool evicting = recorded.phase == Phase::kEvicting;
    const std::optional<Time>& overdue_at = party.disruption().overdue_at;
    if (party.lingers()) return;
    if (overdue_at > context_.now) keep_earliest(out_.wanted.replan_at, overdue_at);
    if (course.stop && evicting) return out_.wanted.concerns.push_back(*course.stop);
    DrainTask task{.source = party.source,
                   .since = recorded.since.value_or(context_.now),
                   .threat = request_for(party.source, party.rule, course.deferred).threat,
                   .disruption = party.disruption()};
    if (party.rule != nullptr) task.disruption.delay = delay_of(*party.rule, node_, task.since);
    // Pods that slipped onto a joining node before its taints have no claim to it.
    if (!evicting)
      task.evicts_from = party.joining() && !course.stop ? node_.birth.time : Time::max();
    std::ranges::copy_if(node_.taints, std::back_inserter(task.closed_by), [](const Taint& taint) {
      return taint.effect == Effect::kNoSchedule && taint.key != kUnschedulableTaint;
    });
    if (node_.unschedulable) task.closed_by.push_back({kUnschedulableTaint});
    if (evicting && awaits_placement(party) && !task.disruption.cannot_wait(context_.now))
      task.displaced = recorded.displaced;
    out_.tasks.push_back(std::move(task));
  }

  void finish(const Rule& rule) {
    if (rule.gate && is_unread(*rule.gate, context_)) out_.unfinished.insert(rule.source);
    if (!is_notice_source(rule.source) || out_.unfinished.contains(rule.source)) return;

    // Whoever waits for a notice's drain must also wait for the pods that its NoExecute stops.
    DrainTask task{.source = rule.source, .settling = true, .disruption = rule.disruption};
    for (const MarkSpec& mark : rule.marks) {
      if (mark.effect != Effect::kNoExecute) continue;
      if (const Taint* taint = node_.find_taint(mark.key.start, Effect::kNoExecute)) {
        task.threat.taints.push_back(*taint);
      }
    }
    if (task.threat.taints.empty() || context_.result(rule.source).settled == task) return;
    out_.unfinished.insert(rule.source);
    out_.tasks.push_back(std::move(task));
  }

  const RuleSet& rules_;
  const Draft& start_;
  const Node& node_;
  const bool doomed_;
  const PlanContext& context_;
  Staged& out_;
};

}  // namespace

void advance(std::span<Course> courses, const RuleSet& rules, const Draft& start, bool doomed,
             const PlanContext& context, Staged& staged) {
  Advancer(rules, start, doomed, context, staged).run(courses);
}

}  // namespace nodemark
