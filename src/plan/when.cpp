#include "plan/when.h"

#include <algorithm>

#include "model/keys.h"

namespace nodemark {
namespace {

bool taint_present(const TaintTest& test, const Node& node) {
  // This taint only mirrors the cordon. Read the cordon, or a rule's own would hold the rule up.
  if (test.key == kUnschedulableTaint && !node.unschedulable) return false;
  return std::ranges::any_of(node.taints, [&](const Taint& taint) {
    return taint.key == test.key && test.value.value_or(taint.value) == taint.value &&
           test.effect.value_or(taint.effect) == taint.effect;
  });
}

bool has_cause(const When& when, const Node& node, Time now, std::optional<Time>& replan_at) {
  bool found = false;
  for (const ConditionTest& test : when.conditions) {
    found = condition_holds(test, node, now, replan_at) || found;
  }
  for (const TaintTest& test : when.taints) found = found || taint_present(test, node);
  if (when.notices.empty()) return found;
  keep_earliest(replan_at, next_notice_change(node, now));
  const std::vector<NoticeKind> active = active_notice_kinds(node, now);
  return found || std::ranges::find_first_of(active, when.notices) != active.end();
}

}  // namespace

bool condition_holds(const ConditionTest& test, const Node& node, Time now,
                     std::optional<Time>& replan_at) {
  const Condition* condition = node.find_condition(test.type);
  if (condition == nullptr || condition->status != test.status) return false;
  if (test.held_for == Duration::zero()) return true;
  if (condition->since == Time()) return false;  // Nothing says how long it has held.
  const Time due = condition->since + test.held_for;
  if (now >= due) return true;
  keep_earliest(replan_at, due);
  return false;
}

Trigger evaluate_when(const When& when, const Node& node, Time now, Progress& progress,
                      std::optional<Time>& replan_at) {
  const bool cause = has_cause(when, node, now, replan_at);
  if (!cause && progress.triggered) {
    const Time latest = now + when.clear_after;
    const Time end = std::min(progress.clear_at.value_or(latest), latest);
    if (now < end) {
      progress.clear_at = end;
      keep_earliest(replan_at, end);
      return Trigger::kLingering;
    }
  }
  progress.triggered = cause && when.clear_after > Duration::zero();
  progress.clear_at.reset();
  return cause ? Trigger::kOn : Trigger::kOff;
}

}  // namespace nodemark
