// The loop's work on the whole fleet: planning every node under new rules, and the rounds in
// which picks and the brake are decided.
#include "control/loop.h"

namespace nodemark {
namespace {

// How long a sweep may keep a joining node or a webhook's caller waiting.
constexpr Duration kSlice = 2ms;
// Changes that come this close together are decided on as one.
constexpr Duration kRoundPause = 100ms;
// Held nodes are surveyed again now and then, in case their pods have left.
constexpr Duration kHeldPause = 5s;

}  // namespace

void Loop::ask_for_sweep() {
  sweep_wanted_ = true;
  sweep_asked_.notify_all();
}

void Loop::ask_for_round() {
  round_wanted_ = true;
  round_asked_.notify_all();
}

Task<> Loop::sweep() {
  for (;;) {
    while (!sweep_wanted_ || !listed_) co_await sweep_asked_.wait();
    sweep_wanted_ = false;
    sweeping_ = true;
    SteadyTime slice_end = steady_now() + kSlice;
    for (const Atom& name : store_.names()) {
      if (TrackedNode* tracked = store_.find(name)) reconsider(*tracked, Lane::kBulk);
      if (steady_now() < slice_end) continue;
      co_await sleep_for(1ms);
      slice_end = steady_now() + kSlice;
    }
    sweeping_ = false;
    ask_for_round();
  }
}

bool Loop::can_decide() const {
  const bool daemon_sets_known = !daemon_sets_ || daemon_sets_->listed();
  return !sweep_wanted_ && !sweeping_ && daemon_sets_known && watch_.current() && may_write();
}

// False if it must be tried again.
Task<bool> Loop::decide() {
  if (!can_decide()) co_return false;
  governor_.revise_picks(rules_);
  if (!governor_.apply_brake()) {
    const kube::Reply<> surveyed = co_await governor_.survey();
    // Marks that waited for the brake's answer go without it.
    if (!surveyed && survey_failure_.empty()) ask_for_sweep();
    survey_failure_ = surveyed ? "" : surveyed.error().message;
    if (!surveyed) report_failure(surveyed.error());
    if (!can_decide()) co_return false;
    governor_.revise_picks(rules_);
    if (surveyed && !governor_.apply_brake()) co_return false;
  } else {
    survey_failure_.clear();
  }
  if (on_round && has_rules_) on_round(store_.fleet());
  co_return true;
}

Task<> Loop::decide_in_rounds() {
  for (;;) {
    const bool waiting = !held().empty() || !survey_failure_.empty();
    if (!round_wanted_) co_await round_asked_.wait_for(waiting ? kHeldPause : Duration::max());
    // One node has no others to be decided with, and an init container should not dawdle.
    co_await sleep_for(store_.size() > 1 ? kRoundPause : 0ms);
    round_wanted_ = false;
    const SteadyTime began = steady_now();
    const bool decided = co_await decide();
    const auto cost = std::chrono::floor<Duration>(steady_now() - began);
    // Rounds take no more than a twentieth of the time, however large the fleet.
    if (cost > 0ms) co_await sleep_for(std::min<Duration>(20 * cost, 1s));
    // During a fleet-wide change a round has little to add but a count.
    for (int i = 0; i < 8 && !sweeping_ && queue_.backlogged(); ++i) {
      co_await sleep_for(kRoundPause);
    }
    if (decided || round_wanted_) continue;
    co_await round_asked_.wait_for(may_write() ? 250ms : 1min);
    round_wanted_ = true;
  }
}

}  // namespace nodemark
