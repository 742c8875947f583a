#include "notices/tracker.h"

#include <algorithm>

#include "base/metrics.h"
#include "base/text.h"
#include "model/keys.h"

namespace nodemark {
namespace {

metrics::Histogram latency("nodemark_notice_latency_seconds",
                           "From hearing of a notice to storing it with its first marks.",
                           {0.01, 0.05, 0.25, 1, 5, 30});

bool is_outstanding(const NodePlan& plan, const Atom& source) {
  const Outcome* outcome = plan.report.outcome(source);
  return outcome != nullptr && outcome->outstanding;
}

// Absent while the notice waits for its turn, of which only the coordinator knows the cause.
std::optional<Obstacle> obstacle_in(const Report& report, const Atom& source) {
  if (std::ranges::count(report.requests, source, &DisruptionRequest::source) > 0)
    return std::nullopt;
  const auto concern = std::ranges::find_if(report.concerns, [&](const Concern& one) {
    return one.source == source && one.kind >= Concern::Kind::kBlocked;
  });
  return concern != report.concerns.end() ? Obstacle{Obstacle::Kind::kBlocked, concern->message}
                                          : Obstacle();
}

Task<> touch_later(Reconciler& reconciler, Atom node) { co_return reconciler.touch(node); }

}  // namespace

bool TrackedNotice::draining(const Node& node) const {
  return actions.drain && marked && !finished && !node.annotations.get(kDrainedAnnotation);
}

NoticeTracker::NoticeTracker(Reconciler& reconciler, NoticeReporter& reporter,
                             const NoticePolicy& policy, std::vector<Receiver> receivers)
    : reconciler_(reconciler),
      reporter_(reporter),
      policy_(policy),
      receivers_(std::move(receivers)) {
  for (const Receiver receiver : receivers_) {
    prefixes_.push_back(Notice{.receiver = receiver}.source().str());
  }
  reconciler_.notice_source = this;
}

bool NoticeTracker::is_mine(const Notice& notice) const {
  return std::ranges::count(receivers_, notice.receiver) > 0;
}

void NoticeTracker::show(const Atom& node, NoticeNews news) {
  nodes_[node].shown = std::move(news);
  reconciler_.touch(node);
}

Task<bool> NoticeTracker::deliver(Atom node, NoticeNews news) {
  const auto delivery = std::make_shared<Delivery>();
  delivery->news = std::move(news);
  nodes_[node].deliveries.push_back(delivery);
  reconciler_.touch(node);
  while (!delivery->stored && reconciler_.may_write() && reconciler_.find(node) != nullptr) {
    co_await changed_.wait_for(1s);
  }
  if (const auto state = nodes_.find(node); state != nodes_.end()) {
    state->second.deliveries.remove(delivery);
  }
  co_return delivery->stored;
}

const TrackedNotice* NoticeTracker::find(const Atom& node, const Atom& source) {
  const auto state = nodes_.find(node);
  if (state == nodes_.end() || reconciler_.find(node) == nullptr) return nullptr;
  const auto entry = state->second.tracked.find(source);
  return entry != state->second.tracked.end() ? &entry->second : nullptr;
}

void NoticeTracker::settle(NodeState& state, const Node& node, Time now) const {
  if (std::exchange(state.uid, node.uid) != node.uid) {
    state.notices.clear();
    state.tracked.clear();
    state.in_memory = false;
  }
  Result<std::vector<Notice>> stored = read_notices(node);
  const bool was_in_memory = std::exchange(state.in_memory, !stored || reconciler_.dry_run());
  state.unreadable = stored ? "" : stored.error().message;
  if (stored && !(was_in_memory && state.in_memory)) state.notices = std::move(*stored);
  const auto take = [&](const NoticeNews& news) {
    state.notices = settle_notices(std::move(state.notices), news, node, policy_, now);
  };
  for (const Receiver receiver : receivers_) take({receiver});
  if (state.shown) take(*state.shown);
  for (const auto& delivery : state.deliveries) take(delivery->news);
  for (Notice& notice : state.notices) {
    const auto found = state.obstacles.find(notice.source());
    if (found != state.obstacles.end()) notice.obstacle = found->second;
    if (is_mine(notice) && notice.ended) notice.obstacle = {};
  }
}

void NoticeTracker::waits(const Atom& node, const Atom& source, std::string reason) {
  if (const auto state = nodes_.find(node); state != nodes_.end())
    note_obstacle(state->second, node, source, {Obstacle::Kind::kWaiting, std::move(reason)});
}

// It goes on the node, where `explain` and `plan` find it.
void NoticeTracker::note_obstacle(NodeState& state, const Atom& node, const Atom& source,
                                  Obstacle obstacle) {
  constexpr std::size_t kLongest = 500;
  obstacle.cause.resize(truncate(obstacle.cause, kLongest).size());
  const auto notice = std::ranges::find(state.notices, source, &Notice::source);
  if (notice == state.notices.end() || notice->obstacle == obstacle) return;
  notice->obstacle = obstacle;
  state.obstacles[source] = std::move(obstacle);
  spawn(touch_later(reconciler_, node));
}

Briefing NoticeTracker::brief(const Node& node, Time now) {
  Briefing briefing{.notices = node.annotations.get(kNoticesAnnotation), .prefixes = prefixes_};
  if (!briefing.notices && !nodes_.contains(node.name)) return briefing;
  forget_deleted_nodes();
  NodeState& state = nodes_[node.name];
  settle(state, node, now);
  // A machine that is about to go is drained even so, but nothing that it holds is released.
  if (!state.unreadable.empty()) briefing.prefixes.clear();
  if (!state.in_memory && state.notices != read_notices(node).value()) {
    briefing.notices = encode_notices(state.notices);
  }
  for (const Notice& notice : state.notices) {
    if (!is_mine(notice) || notice.over(node, now)) continue;
    keep_earliest(briefing.replan_at, notice.expires);
    if (notice.at > now) keep_earliest(briefing.replan_at, notice.at);
    if (notice.from > now) {
      keep_earliest(briefing.replan_at, notice.from);
    } else if (const Actions actions = choose_actions(notice.kind, node, policy_).actions;
               actions.any()) {
      briefing.rules.push_back(notice_rule(notice, actions, policy_));
    }
  }
  return briefing;
}

void NoticeTracker::planned(const Node& node, const NodePlan& plan) {
  const auto found = nodes_.find(node.name);
  if (found == nodes_.end()) return;
  NodeState& state = found->second;
  const bool written =
      plan.after.annotations.get(kNoticesAnnotation) == node.annotations.get(kNoticesAnnotation);
  const std::vector<Notice> stored = read_notices(node).value_or(std::vector<Notice>());
  const bool urgent_work_left = std::ranges::any_of(state.notices, [&](const Notice& notice) {
    return notice.urgent() && is_outstanding(plan, notice.source());
  });
  std::vector<std::string> mistakes;
  std::map<Atom, TrackedNotice> earlier = std::exchange(state.tracked, {});
  for (const Notice& notice : state.notices) {
    if (!is_mine(notice) || notice.ended) continue;
    const Atom source = notice.source();
    const bool known = state.tracked.insert(earlier.extract(source)).inserted;
    const bool taken_up = std::ranges::any_of(
        stored, [&](const Notice& one) { return one.announced && one.source() == source; });
    ChosenActions chosen = choose_actions(notice.kind, node, policy_);
    std::ranges::move(chosen.problems, std::back_inserter(mistakes));
    TrackedNotice& entry = state.tracked[source];
    if (!known && !taken_up) {
      entry.heard_at = steady_now();
      reporter_.arrived(node, notice, chosen.actions);
    }
    entry.notice = notice;
    entry.actions = chosen.actions;
    entry.stored = taken_up || state.in_memory;
    if (!reconciler_.dry_run()) follow(entry, node, plan, urgent_work_left);
  }
  for (const auto& [source, entry] : state.tracked) {
    if (auto obstacle = obstacle_in(plan.report, source))
      note_obstacle(state, node.name, source, std::move(*obstacle));
  }
  for (const auto& [source, entry] : earlier) {
    state.obstacles.erase(source);
    if (entry.draining(node)) reporter_.drain_cancelled(node, entry.notice);
    reporter_.ended(node, entry.notice, entry.marked && entry.actions.cordons());
  }
  report_mistakes(state, node, mistakes);
  if (written && state.unreadable.empty()) {
    for (const auto& delivery : std::exchange(state.deliveries, {})) delivery->stored = true;
  }
  if (state.notices.empty() && state.deliveries.empty() && !state.shown &&
      state.unreadable.empty()) {
    nodes_.erase(found);
  }
  changed_.notify_all();
}

// Tells of each step once. What was done before this process started is not told again.
void NoticeTracker::follow(TrackedNotice& entry, const Node& node, const NodePlan& plan,
                           bool urgent_work_left) {
  const Atom source = entry.notice.source();
  const Outcome* outcome = plan.report.outcome(source);
  const bool in_force = entry.stored && outcome != nullptr && outcome->in_force;
  const bool braked =
      std::ranges::count(plan.report.requests, source, &DisruptionRequest::source) > 0;
  const bool marked = in_force && (entry.marked || (!braked && !plan.writes));
  const bool finished = marked && !outcome->outstanding && !urgent_work_left;
  if (entry.stored && entry.heard_at) {
    latency.observe(to_seconds(steady_now() - *entry.heard_at));
    entry.heard_at.reset();
  }
  if (marked && std::exchange(entry.unmarked_here, false)) {
    reporter_.marked(node, entry.notice, entry.actions);
  }
  if (finished && std::exchange(entry.worked_on, false)) {
    const bool pods_left = plan.after.annotations.get(kDrainedAnnotation) == "false";
    if (entry.actions.drain && pods_left) {
      reporter_.drain_failed(node, entry.notice, "The deadline has come, and pods are left");
    } else {
      reporter_.finished(node, entry.notice, ends_pods(entry.actions, policy_));
    }
  }
  const Notice& notice = entry.notice;
  const bool late = notice.kind == NoticeKind::kMaintenance && notice.at &&
                    *notice.at <= reconciler_.now() && *notice.at > notice.from;
  const bool blocked =
      obstacle_in(plan.report, source).value_or(Obstacle()).kind == Obstacle::Kind::kBlocked;
  if (late && blocked && entry.draining(node) && !std::exchange(entry.told_late, true))
    reporter_.drain_failed(node, notice, "The date has come, and pods are left; the drain goes on");
  entry.unmarked_here = entry.unmarked_here || !marked;
  entry.worked_on = entry.worked_on || !finished;
  entry.marked = marked;
  entry.finished = finished;
  if (!entry.stored) return;
  for (const auto& listener : on_tracked) listener(node, entry);
}

void NoticeTracker::report_mistakes(NodeState& state, const Node& node,
                                    const std::vector<std::string>& mistakes) {
  std::vector<std::string> told;
  const auto report = [&](const char* reason, const std::string& mistake) {
    if (std::ranges::count(state.told, mistake) + std::ranges::count(told, mistake) == 0) {
      reporter_.warn(node, reason, mistake);
    }
    told.push_back(mistake);
  };
  if (!state.unreadable.empty()) {
    report("NoticesUnreadable", cat(state.unreadable, "; it is left as it is until you remove it"));
  }
  for (const std::string& mistake : mistakes) {
    report("InvalidActions", cat(mistake, "; the global actions apply"));
  }
  state.told = std::move(told);
}

void NoticeTracker::forget_deleted_nodes() {
  if (steady_now() < swept_ + 1min) return;
  swept_ = steady_now();
  std::erase_if(nodes_, [&](const auto& entry) {
    return !entry.second.shown && reconciler_.find(entry.first) == nullptr;
  });
}

}  // namespace nodemark
