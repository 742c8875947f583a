#include "fleet/turns.h"

#include "model/keys.h"
#include "plan/rename.h"

namespace nodemark {
namespace {

using Verdict = Grant::Verdict;

class Usher {
 public:
  Usher(Round& round, const Rule& rule, std::vector<Waiter> waiters)
      : round_(round),
        rule_(rule),
        waiters_(std::move(waiters)),
        out_(round.decision.sources[rule.source]),
        taken_(round.occupancy.counted_by(rule.source)),
        limit_(turns_at_once(rule, out_.tally.matched)) {}

  void run(bool judged) && {
    const WindowState window = rule_.window(round_.state.now);
    if (!window.open) return all_wait(Wait{.cause = Wait::Cause::kWindow, .until = window.until});
    if (limit_ == 0) return all_wait(Wait{Wait::Cause::kNoTurns});
    if (out_.tally.found(Concern::Kind::kHalted).count > 0) return all_wait(std::nullopt);
    if (const auto until = rename_possible_until(rule_, round_.state.rules, round_.state.now)) {
      keep_earliest(round_.decision.again_at, until);
      return all_wait(std::nullopt);
    }
    if (!judged) return;
    // A node that has its place already may need more of it.
    std::erase_if(waiters_, [&](const Waiter& waiter) {
      if (waiter.request->needs_turn) return false;
      if (round_.find_room(waiter)) round_.give(waiter, Verdict::kCounted);
      return true;
    });
    choose();
    // Or the waiting taint would come and go with each look at a workload that is stranded.
    if (surveying_ && taken_.empty()) return;
    for (const auto& [waiter, holder] : held_) {
      if (chosen_.empty() && taken_.empty())
        round_.note(*waiter, {.cause = Wait::Cause::kOtherHolder, .holders = {holder}});
    }
    const bool paused = out_.wait && out_.wait->cause >= Wait::Cause::kPaused;
    const bool moving = !chosen_.empty() || (!taken_.empty() && !paused);
    if (!moving && stranded_ && !out_.wait) out_.hold = HoldCause{.stranded = stranded_};
    if (stranded_) keep_earliest(round_.decision.again_at, round_.state.now + kShortLifetime);
    answer(moving ? Verdict::kQueued : Verdict::kWaiting);
  }

 private:
  void all_wait(const std::optional<Wait>& cause) {
    for (const Waiter& waiter : waiters_) {
      if (cause) round_.note(waiter, *cause);
      round_.give(waiter, Verdict::kWaiting);
    }
  }

  // Of the nodes that are in a turn.
  std::optional<Atom> current_group() const {
    if (!rule_.rollout || rule_.rollout->group_by.empty()) return Atom();
    for (const FleetNode& at : round_.state.nodes) {
      if (taken_.contains(at.name())) return group_of(rule_, *at.node);
    }
    return std::nullopt;
  }

  void choose() {
    if (taken_.size() >= limit_) return;
    sort_by_turn(rule_, waiters_);
    std::optional<Atom> group = current_group();
    for (const Waiter& waiter : waiters_) {
      if (taken_.size() + chosen_.size() == limit_) break;
      if ((group && *group != group_of(rule_, *waiter.at->node)) || !may_go(waiter)) continue;
      group = group_of(rule_, *waiter.at->node);
      chosen_.insert(waiter.at);
      round_.reserve(waiter);
    }
  }

  // A node has one turn at a time, and is not rebooted under the hands of a person.
  std::optional<Atom> other_holder(const Waiter& waiter) const {
    for (const Outcome& outcome : waiter.at->report->outcomes) {
      if (outcome.source == rule_.source) continue;
      const Rule* other = round_.state.rules.find(outcome.source);
      const bool has_turn =
          outcome.in_turn ||
          (other != nullptr && other->rollout &&
           round_.occupancy.counted_by(other->source).contains(waiter.at->name()));
      const bool by_hand = is_hand_hold(outcome.source) &&
                           (outcome.counted || (outcome.in_force && other != nullptr &&
                                                (other->cordon || other->drain)));
      if (has_turn || (by_hand && rule_.rollout && rule_.rollout->reboots)) return outcome.source;
    }
    return std::nullopt;
  }

  bool may_go(const Waiter& waiter) {
    if (const auto holder = waiter.request->comes_back ? other_holder(waiter) : std::nullopt) {
      held_.emplace_back(&waiter, *holder);
      return false;
    }
    // Its machine will not be back.
    if (waiter.request->comes_back && waiter.at->is(Report::Standing::kDoomed)) return false;
    std::optional<Wait> lack = round_.occupancy.lack_of_room(*waiter.at, *waiter.request);
    if (!lack) lack = round_.occupancy.lack_of_quorum(*waiter.at, *waiter.request);
    if (lack) {
      // To wait for one of the rollout's own turns is nothing to report.
      if (lack->cause != Wait::Cause::kControlPlane || !lack->holders.contains(rule_.source))
        round_.note(waiter, std::move(*lack));
      return false;
    }
    const bool judges_stranding = !rule_.disruption.allow_stranding;
    if (waiter.request->comes_back && !judges_stranding) return true;
    const bool counted =
        round_.order(waiter.at->name(), kShortLifetime, round_.pods_ended_by(waiter).has_value());
    if (judges_stranding && !barred_known_) barred_known_ = round_.order_barred(kShortLifetime);
    if (!counted || barred_known_ == false) {
      surveying_ = true;
      return true;
    }
    if (!waiter.request->comes_back) return true;
    const auto strand =
        find_stranded({&waiter, 1}, round_.state.nodes, round_.state.census, round_.consents);
    if (strand && round_.order(strand->seen_on, kShortLifetime)) stranded_ = strand->owner;
    return !strand;
  }

  // The first pods are evicted only once the nodes that wait carry their taint, or can never.
  bool is_signposted(const Waiter& waiter) const {
    return waiter.at->node->find_taint(kWaitingTaint, Effect::kPreferNoSchedule) != nullptr ||
           !waiter.at->report->concerns.empty();
  }

  void answer(Verdict for_the_rest) {
    const bool ready = !surveying_ && std::ranges::all_of(waiters_, [&](const Waiter& waiter) {
      return chosen_.contains(waiter.at) || is_signposted(waiter);
    });
    const bool alone = chosen_.size() == waiters_.size();
    for (const Waiter& waiter : waiters_) {
      if (ready && chosen_.contains(waiter.at)) {
        round_.give(waiter, Verdict::kCounted);
      } else if (!alone) {
        round_.give(waiter, for_the_rest);
      }
    }
  }

  Round& round_;
  const Rule& rule_;
  std::vector<Waiter> waiters_;
  SourceState& out_;
  const std::set<Atom> taken_;  // Before this round.
  const std::size_t limit_;
  std::set<const FleetNode*> chosen_;
  std::vector<std::pair<const Waiter*, Atom>> held_;  // With their other holders.
  std::optional<bool> barred_known_;
  std::optional<Owner> stranded_;  // By a turn that was passed over.
  bool surveying_ = false;
};

}  // namespace

std::size_t turns_at_once(const Rule& rule, std::size_t selected) {
  return rule.disruption.max_nodes.value_or(Amount{1}).of(selected);
}

Atom group_of(const Rule& rule, const Node& node) {
  return rule.rollout && !rule.rollout->group_by.empty()
             ? node.labels.get(rule.rollout->group_by).value_or(node.name)
             : Atom();
}

void sort_by_turn(const Rule& rule, std::vector<Waiter>& waiters) {
  using Key = std::tuple<bool, Time, std::string_view, bool, std::string_view>;
  std::vector<std::pair<Key, Waiter>> keyed;
  keyed.reserve(waiters.size());
  for (const auto& [at, request] : waiters) {
    keyed.push_back({{!request->cut_short, request->waiting_since.value_or(Time::max()),
                      group_of(rule, *at->node).view(), !at->node->ready(), at->name().view()},
                     {at, request}});
  }
  std::ranges::sort(keyed, {}, [](const auto& entry) -> const Key& { return entry.first; });
  std::ranges::transform(keyed, waiters.begin(), [](const auto& entry) { return entry.second; });
}

void give_turns(Round& round, const Rule& rule, std::vector<Waiter> waiters, bool judged) {
  if (!waiters.empty()) Usher(round, rule, std::move(waiters)).run(judged);
}

}  // namespace nodemark
