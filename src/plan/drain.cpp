#include "plan/drain.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/keys.h"
#include "plan/impact.h"
#include "plan/tolerate.h"

namespace nodemark {
namespace {

using State = Attempt::State;

// Whether the marks that wait for the task would have the pod deleted at once.
bool would_be_deleted(const Pod& pod, const DrainTask& task, const DrainState& state) {
  Pod running = pod;
  running.deleted_by.reset();
  const auto fate = fate_of(running, {false, task.threat.taints, task.threat.daemon_sets}, true,
                            state.daemon_sets);
  return fate && fate->after_seconds == 0;
}

bool is_kept_off(const Pod& pod, const DrainTask& task) {
  return std::ranges::any_of(task.closed_by,
                             [&](const Taint& taint) { return repels(taint, pod.tolerations); });
}

// An urgent task has no time for a further write.
bool barrier_would_help(const Pod& pod, const DrainTask& task) {
  return !task.disruption.urgent && !task.threat.taints.empty() && !is_kept_off(pod, task) &&
         repels({kBarrierTaint}, pod.tolerations);
}

bool may_return(const Pod& pod, const DrainTask& task) {
  return !is_kept_off(pod, task) && !barrier_would_help(pod, task);
}

// The pods of each group go once those of the groups before have gone.
enum class Group : std::uint8_t {
  kWorkload,
  kOwn,        // This process's own pod.
  kDaemonSet,  // The others may need them to the last.
  // Those whose replacements nothing keeps off, so that evicting them would never end. They are
  // evicted all at once, if their budgets allow that, and the task ends before they are back.
  kReturning,
  kStays
};

Group group_of(const Pod& pod, const DrainTask& task, const DrainState& state) {
  if (pod.finished || pod.mirror) return Group::kStays;
  const bool own = pod.id == state.own_pod;
  const bool deleted = would_be_deleted(pod, task, state);
  if (task.settling) return deleted && !own ? Group::kWorkload : Group::kStays;
  const bool urgent = task.disruption.urgent;
  const bool returns = may_return(pod, task);
  if (pod.of_daemon_set()) {
    if (!deleted || own || urgent) return Group::kStays;
    return returns ? Group::kReturning : Group::kDaemonSet;
  }
  if (!deleted && !task.threat.drain) return Group::kStays;
  // Each is evicted once all the same, since its replacement may well go elsewhere. A new leader
  // has only the time to tell a replacement by, and may itself be one.
  if (returns && (!state.first_listed.contains(pod.uid) || pod.bound > start_of(task)))
    return deleted && !urgent ? Group::kReturning : Group::kStays;
  return own ? Group::kOwn : Group::kWorkload;
}

// When an urgent task's pods must be gone. DaemonSet pods that NoExecute stops afterwards are left
// their grace, up to a third of the time.
std::optional<Time> cutoff_of(const DrainTask& task, const DrainState& state) {
  if (!task.disruption.urgent || !task.disruption.deadline) return std::nullopt;
  const Time deadline = *task.disruption.deadline;
  if (task.settling) return deadline;
  Duration reserved{};
  for (const Pod& pod : state.pods) {
    if (pod.of_daemon_set() && would_be_deleted(pod, task, state))
      reserved = std::max(reserved, pod.grace);
  }
  return deadline - std::min(reserved, std::max(deadline - task.since, Duration::zero()) / 3);
}

class Stepper {
 public:
  Stepper(const DrainTask& task, const DrainState& state, Time now)
      : task_(task), state_(state), now_(now), cutoff_(cutoff_of(task, state)) {}

  DrainStep run() && {
    std::map<Group, std::vector<const Pod*>> groups;
    for (const Pod& pod : state_.pods) {
      const Group group = group_of(pod, task_, state_);
      if (group == Group::kStays) continue;
      groups[group].push_back(&pod);
      if (pod.deleted_by || task_.settling) continue;
      step_.occupied = step_.occupied || pod.bound < task_.evicts_from;
      step_.needs_barrier = step_.needs_barrier || barrier_would_help(pod, task_);
    }
    if (step_.occupied || step_.needs_barrier) {
      step_.needs_barrier = !step_.occupied;
      return std::move(step_);
    }
    for (const Pod* pod : groups[Group::kWorkload]) consider(*pod);
    for (const Pod* own : groups[Group::kOwn]) {
      // Before a deadline, it goes as late as lets it keep its grace.
      if (step_.remaining == 0 || (cutoff_ && reached(*cutoff_ - own->grace))) consider(*own);
    }
    if (step_.remaining == 0) {
      for (const Pod* pod : groups[Group::kDaemonSet]) consider(*pod);
    }
    if (step_.remaining == 0) consider_together(groups[Group::kReturning]);
    const bool out_of_time = cutoff_ && reached(*cutoff_) && step_.removals.empty() && !under_way_;
    step_.finished = step_.remaining == 0 || out_of_time;
    step_.left_pods = out_of_time && left_running_ > 0;
    if (!obstacles_.empty()) step_.blocked = some_of(obstacles_, 2);
    if (!awaited_.empty())
      step_.awaited =
          cat(awaited_.size() == 1 ? "pod " : "pods ", some_of(awaited_, 2), " must finish first");
    return std::move(step_);
  }

 private:
  // Whether the time has come; if not, the step wakes then.
  bool reached(Time time) {
    if (now_ < time) keep_earliest(step_.wake_at, time);
    return now_ >= time;
  }

  void consider(const Pod& pod) {
    if (pod.deleted_by && reached(*pod.deleted_by)) return;
    ++step_.remaining;
    if (pod.deleted_by || task_.settling) return;
    const auto found = state_.attempts.find(pod.uid);
    if (found == state_.attempts.end() || found->second.state != State::kAccepted) ++left_running_;
    if (const Time until = awaited_until(pod, task_.disruption); now_ < until && !may_force(pod)) {
      if (until != Time::max()) keep_earliest(step_.wake_at, until);
      return awaited_.push_back(to_string(pod.id));
    }
    const auto local_data = local_data_of(pod);
    if (local_data && !task_.disruption.delete_local_data &&
        !would_be_deleted(pod, task_, state_)) {
      obstacles_.push_back(cat("pod ", to_string(pod.id), " ", *local_data,
                               is_hand_hold(task_.source)
                                   ? " (delete it, or drain with --delete-local-data)"
                                   : " (delete it, or set disruption.deleteLocalData)"));
      return;
    }
    if (is_unrecorded(pod)) return step_.unrecorded.push_back(&pod);
    if (!cutoff_ && may_return(pod, task_) && !reached(state_.unsettled_until)) return;
    if (found == state_.attempts.end()) {
      remove(pod, task_.disruption.ignore_budgets);
    } else {
      retry(pod, found->second);
    }
  }

  // No one waits for a pod that a Job or nothing would replace.
  bool is_unrecorded(const Pod& pod) const {
    return task_.displaced && pod.is_workload() && !pod.owner_kind.empty() && !pod.of_job() &&
           std::ranges::count(*task_.displaced, pod.owner(), &Displaced::owner) == 0;
  }

  // Only a Ready pod counts towards a budget. Its eviction takes its share of the budget at once,
  // so that no other node can count on the same.
  void consider_together(std::vector<const Pod*> pods) {
    std::map<ObjectName, std::pair<const PodBudget*, std::int64_t>> shares;
    std::erase_if(pods, [&](const Pod* pod) {
      const auto last = state_.attempts.find(pod->uid);
      const bool sent = last != state_.attempts.end() && last->second.state <= State::kAccepted;
      if (!pod->ready_since || pod->deleted_by || (sent && last->second.state == State::kAccepted))
        return true;
      if (state_.budgets == nullptr || sent) return false;
      const std::vector<const PodBudget*> asked = state_.budgets->asked_for(*pod);
      for (const PodBudget* budget : asked)
        ++shares.try_emplace(budget->id, budget, 0).first->second.second;
      return asked.empty();
    });
    for (const auto& [id, share] : shares) {
      const auto& [budget, needed] = share;
      if (needed <= budget->allowed) continue;
      step_.remaining = pods.size();
      return obstacles_.push_back(
          cat("PodDisruptionBudget ", to_string(id), " allows ", budget->allowed, " of the ",
              count_of(needed, "pod"),
              " that would be deleted at once, since nothing keeps their replacements off the "
              "node; loosen the budget, or move the pods"));
    }
    for (const Pod* pod : pods) consider(*pod);
  }

  void retry(const Pod& pod, const Attempt& last) {
    under_way_ = under_way_ || last.state == State::kUnderWay;
    if (!last.cause.empty()) obstacles_.push_back(cat("pod ", to_string(pod.id), ": ", last.cause));
    if (last.state == State::kUnderWay || last.state == State::kAccepted) return;
    const bool force = task_.disruption.ignore_budgets || may_force(pod);
    const bool at_once = force && last.state == State::kOverBudget;
    const bool given_up = cutoff_ && last.at >= *cutoff_ && last.failures > 2;
    if (given_up) return;
    const Duration pause = back_off(last.failures, 250ms, cutoff_ ? 2s : 20s);
    if (at_once || reached(last.retry_at.value_or(last.at + pause))) remove(pod, force);
  }

  bool may_force(const Pod& pod) {
    const Disruption& disruption = task_.disruption;
    return (cutoff_ && reached(*cutoff_ - disruption.grace.value_or(pod.grace))) ||
           (task_.threat.drain && disruption.force_after &&
            reached(task_.since + *disruption.force_after));
  }

  void remove(const Pod& pod, bool force) {
    std::optional<Duration> grace = task_.disruption.grace;
    if (cutoff_) {
      // To the nearest second, so that a pod deleted when just its grace is left gets all of it.
      const Duration left = std::chrono::round<std::chrono::seconds>(*cutoff_ - now_);
      if (left < grace.value_or(pod.grace)) grace = std::max<Duration>(left, 1s);
    }
    step_.removals.push_back({&pod, grace, force, may_return(pod, task_)});
  }

  const DrainTask& task_;
  const DrainState& state_;
  const Time now_;
  const std::optional<Time> cutoff_;
  DrainStep step_;
  std::vector<std::string> obstacles_, awaited_;
  std::size_t left_running_ = 0;
  bool under_way_ = false;
};

}  // namespace

Time awaited_until(const Pod& pod, const Disruption& disruption) {
  const std::optional<StringMap>& labels = disruption.wait_for_pods;
  if (!labels || !pod.is_workload()) return {};
  const auto has = [&](const StringMap::value_type& label) {
    return pod.labels.get(label.first) == label.second;
  };
  return !labels->empty() && std::ranges::all_of(*labels, has) ? Time::max()
                                                               : pod.undisturbed_until;
}

Time start_of(const DrainTask& task) {
  return task.since + (task.settling ? 0s : task.disruption.delay);
}

DrainStep next_drain_step(const DrainTask& task, const DrainState& state, Time now) {
  return Stepper(task, state, now).run();
}

void take_step(const DrainTask& task, const DrainStep& step, Grants& grants,
               DrainResults& results) {
  DrainResult& result = make_entry(results, task.source);
  if (step.needs_barrier) result.needs_barrier = task.since;
  if (step.finished) (task.settling ? result.settled : result.finished) = task;
  result.left_pods = result.left_pods || step.left_pods;
  if (!step.occupied) return;
  result.occupied = task.since;
  // The consent was for a node with no such pods.
  for (Grant& grant : grants) {
    if (grant.source == task.source) grant = {.source = grant.source, .member = grant.member};
  }
}

}  // namespace nodemark
