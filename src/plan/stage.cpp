#include "plan/stage.h"

#include <algorithm>

#include "base/text.h"
#include "plan/advance.h"

namespace nodemark {
namespace {

using Mode = PlanContext::Mode;

class Stager {
 public:
  Stager(const RuleSet& rules, const Draft& start, bool doomed, const PlanContext& context)
      : rules_(rules), start_(start), node_(start.node), doomed_(doomed), context_(context) {}

  Staged run() && {
    std::vector<Course> courses;
    do {
      out_.wanted = want(rules_, start_, context_, restraints_);
      for (const auto& [key, source] : after().movers) {
        if (!key.evicts() && context_.withholds(key)) hold(key);
      }
      courses = chart_courses();
    } while (std::ranges::any_of(courses, [&](const Course& course) { return restrain(course); }));

    for (const Course& course : courses) take_back(course, courses);
    advance(courses, rules_, start_, doomed_, context_, out_);
    return std::move(out_);
  }

 private:
  Draft& after() { return out_.wanted.draft; }

  bool changes(const MarkKey& key) { return get_mark(after().node, key) != get_mark(node_, key); }

  // One for each source with a need or a phase, in the order in which rules are evaluated.
  std::vector<Course> chart_courses() {
    std::map<Atom, Need> needs = gather_needs(rules_, start_, out_.wanted, context_);
    for (const auto& [source, steps] : restrained_) {
      std::vector<Step>& all = needs[source].steps;
      std::erase_if(all, [&steps = steps](const Step& step) {
        return std::ranges::count(steps, step.key, &Step::key) > 0;
      });
      all.insert(all.end(), steps.begin(), steps.end());
      std::ranges::sort(all, {}, &Step::key);
    }
    for (const auto& [source, need] : benched_) needs[source] = need;
    for (const auto& [source, state] : start_.ledger.progress) {
      if ((state.phase != Phase::kNone || state.turn) && decides(source, rules_, context_))
        needs[source];
    }
    std::vector<Course> courses;
    courses.reserve(needs.size());
    for (const auto& [source, need] : needs) {
      const Party party{source, find_rule(source, rules_, context_), out_.wanted.in_force(source)};
      defer(courses.emplace_back(
          Course{party, seek_consent(party, need, start_, doomed_, context_)}));
    }
    std::ranges::stable_sort(courses, std::less<>(), [&](const Course& course) {
      return rules_.find(course.party.source);
    });
    return courses;
  }

  void defer(Course& course) {
    const Consent& consent = course.consent;
    // A DaemonSet's label has no stand-in, so it just goes from a node that was found to have none
    // of its pods. No one has looked at a joining node's.
    const bool may_have_pods = consent.counts || course.party.joining();
    std::ranges::copy_if(
        consent.going.steps, std::back_inserter(course.deferred.steps),
        [&](const Step& step) { return step.ends_pods() && (step.key.evicts() || may_have_pods); });
    std::ranges::sort(course.deferred.steps, {}, &Step::key);
    course.deferred.drain = consent.going.drain && context_.mode != Mode::kEndState;
    if (course.deferred.empty()) return;
    if (!consent.exempt) course.stop = find_stop(course.party);
    if (!is_due(course)) return;
    std::erase_if(course.deferred.steps,
                  [&](const Step& step) { return !context_.withholds(step.key); });
  }

  std::optional<Concern> find_stop(const Party& party) {
    if (auto cause = why_paused(party.rule, party.source, node_, start_.ledger, context_.budgets))
      return Concern{party.source, Concern::Kind::kPaused, std::move(*cause)};
    const WindowState window =
        party.rule != nullptr ? party.rule->window(context_.now) : WindowState();
    keep_earliest(out_.wanted.replan_at, window.until);
    if (window.open) return std::nullopt;
    return Concern{party.source, Concern::Kind::kWaiting, "its evictions wait for the next window"};
  }

  // Whether the deferred steps need wait no longer.
  bool is_due(const Course& course) {
    const Party& party = course.party;
    const Disruption& disruption = party.disruption();
    const bool counts = course.consent.counts;
    if (party.lingers() || (course.stop && counts)) return false;
    if (context_.mode == Mode::kEndState || disruption.ignore_budgets) return true;
    const Progress& state = start_.ledger.progress_of(party.source);
    if (!state.moves_pods() || !state.since) return false;
    const Threat threat = request_for(party.source, party.rule, course.deferred).threat;
    const std::optional<DrainTask>& finished = context_.result(party.source).finished;
    if (finished && finished->since == state.since && finished->threat.taints == threat.taints &&
        finished->threat.daemon_sets == threat.daemon_sets &&
        finished->threat.drain >= threat.drain) {
      return true;
    }
    if (!disruption.force_after || state.phase != Phase::kEvicting) return false;
    const Time force_at = *state.since + *disruption.force_after;
    if (context_.now < force_at) keep_earliest(out_.wanted.replan_at, force_at);
    return context_.now >= force_at;
  }

  // Most marks that must wait are simply taken back afterwards. If others depend on one, the rules
  // must be evaluated again without it: this says whether there is a new such mark.
  bool restrain(const Course& course) {
    const Atom& source = course.party.source;
    if (course.consent.waiting.turn) {
      restraints_.benched.insert(source);
      return benched_.emplace(source, course.consent.waiting).second;
    }
    bool any = false;
    const auto consider = [&](const Step& step, bool deferred) {
      const Holding* holding = after().ledger.find(step.key);
      const bool shared = start_.ledger.find(step.key) != nullptr ||
                          (holding != nullptr && holding->claims.size() > 1);
      const bool read = rules_.reads(step.key);
      const bool is_new = step.key.kind == MarkKind::kLabel
                              ? read && restraints_.pinned.insert(step.key).second
                              : !deferred && (read || shared || step.kind == Step::Kind::kGate) &&
                                    restraints_.vetoed.emplace(source, step.key).second;
      if (!is_new) return;
      if (step.key.kind == MarkKind::kLabel) seconders_[step.key] = seconders_of(step.key);
      restrained_[source].push_back(step);
      any = true;
    };
    for (const Step& step : course.consent.waiting.steps) consider(step, false);
    for (const Step& step : course.deferred.steps) consider(step, true);
    return any;
  }

  // The rules that want the same change of the mark as the one that moves it.
  std::vector<Atom> seconders_of(const MarkKey& key) {
    std::vector<Atom> sources;
    const Holding* holding = after().ledger.find(key);
    if (holding == nullptr || !changes(key)) return sources;
    for (const Claim& claim : holding->claims) {
      if (claim.value == holding->winner().value && claim.source != after().movers.at(key) &&
          out_.wanted.in_force(claim.source) != nullptr) {
        sources.push_back(claim.source);
      }
    }
    return sources;
  }

  // Leaves the mark, and what the ledger says of it, as they are.
  void hold(const MarkKey& key) {
    if (changes(key)) {
      out_.unfinished.insert(after().movers.at(key));
      for (const Atom& source : seconders_of(key)) out_.unfinished.insert(source);
    }
    set_mark(after().node, key, get_mark(node_, key));
    after().ledger.marks.erase(key);
    if (const Holding* old = start_.ledger.find(key)) after().ledger.marks[key] = *old;
  }

  // A label's other backers have asked the fleet for nothing, and would seem to be in sync.
  void hold_label(const MarkKey& key, const Course& course, bool refused) {
    const auto pinned = seconders_.find(key);
    for (const Atom& source : pinned != seconders_.end() ? pinned->second : seconders_of(key)) {
      out_.unfinished.insert(source);
      if (!refused) continue;
      out_.wanted.concerns.push_back(
          {source, Concern::Kind::kBlocked,
           cat(describe(key), " is also changed by ", course.party.source,
               ", which holds it back; see that rule's status")});
    }
    hold(key);
  }

  static bool lets_land(const Course& course, const MarkKey& key) {
    const auto has = [&](const Need& need) {
      return std::ranges::count(need.steps, key, &Step::key) > 0;
    };
    return has(course.consent.going) && !has(course.deferred);
  }

  void take_back(const Course& course, std::span<const Course> all) {
    const Consent& consent = course.consent;
    if (consent.waiting.turn) return;
    const auto take = [&](const Step& step, bool refused) {
      out_.unfinished.insert(course.party.source);
      if (step.key.kind == MarkKind::kLabel) return hold_label(step.key, course, refused);
      const bool lands =
          std::ranges::any_of(all, [&](const Course& other) { return lets_land(other, step.key); });
      // Nor may the rule's earlier value come back, if that would end pods.
      const MarkValue coming = get_mark(after().node, step.key);
      if (!lands && changes(step.key) && (coming == step.value || (coming && step.key.evicts())))
        hold(step.key);
    };
    for (const Step& step : consent.waiting.steps) take(step, consent.answered);
    for (const Step& step : course.deferred.steps) take(step, false);
    // While a rule waits for new taints it keeps its old ones, or an edit would open the node.
    const auto is_taint = [](const Step& step) { return step.key.kind == MarkKind::kTaint; };
    if (std::ranges::none_of(consent.waiting.steps, is_taint)) return;
    for (const auto& [key, mover] : after().movers) {
      const bool gate = out_.wanted.gate_keys.contains(key);
      if (mover == course.party.source && key.kind == MarkKind::kTaint && !gate &&
          !get_mark(after().node, key))
        hold(key);
    }
  }

  const RuleSet& rules_;
  const Draft& start_;
  const Node& node_;
  const bool doomed_;
  const PlanContext& context_;
  Staged out_;
  Restraints restraints_;
  // What the restraints hide from later evaluations.
  std::map<Atom, std::vector<Step>> restrained_;
  std::map<Atom, Need> benched_;
  std::map<MarkKey, std::vector<Atom>> seconders_;
};

}  // namespace

Staged stage(const RuleSet& rules, const Draft& start, bool doomed, const PlanContext& context) {
  return Stager(rules, start, doomed, context).run();
}

}  // namespace nodemark
