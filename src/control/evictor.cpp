#include "control/evictor.h"

#include <algorithm>

#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "kube/pods.h"
#include "kube/protobuf.h"
#include "plan/drain.h"

namespace nodemark {
namespace {

constexpr std::size_t kMostLists = 8, kMostRemovals = 24;
constexpr std::size_t kUrgentFactor = 4;  // Urgent tasks may have this many times as many.

metrics::Counter evictions("nodemark_evictions_total",
                           "Attempts to end a pod, by result: evicted, deleted, budget or failed.");

}  // namespace

struct Evictor::Running {
  DrainTask task;
  std::optional<std::unordered_set<Atom>> first_listed;
  std::string blocked, awaited;
  std::size_t remaining = 0;
  bool over = false;   // Finished, occupied or no longer assigned.
  bool asked = false;  // It has told what it needs of the ledger, and waits for that.
};

struct Evictor::Site {
  Atom node;
  std::vector<std::shared_ptr<Running>> tasks;
  std::vector<Pod> pods;
  std::unordered_map<Atom, Attempt> attempts;
  std::unique_ptr<kube::Informer> informer;
  Signal wake;
  bool woken = false;

  void notify() {
    woken = true;
    wake.notify_all();
  }

  bool has(const DrainTask& task) const {
    return std::ranges::any_of(tasks,
                               [&](const auto& running) { return running->task.continues(task); });
  }

  bool urgent() const {
    return std::ranges::any_of(tasks,
                               [](const auto& running) { return running->task.disruption.urgent; });
  }

  // The tasks whose delay is over and that have not seen a list since.
  std::vector<std::shared_ptr<Running>> due(Time now) const {
    std::vector<std::shared_ptr<Running>> found;
    std::ranges::copy_if(tasks, std::back_inserter(found), [&](const auto& running) {
      return !running->first_listed && now >= start_of(running->task);
    });
    return found;
  }
};

Evictor::Evictor(kube::Api& api, Clock clock, ObjectName own_pod, Client& client)
    : api_(api), clock_(clock), own_pod_(std::move(own_pod)), client_(client) {}

void Evictor::assign(const Atom& node, const std::vector<DrainTask>& tasks) {
  if (!sites_.contains(node)) {
    if (tasks.empty()) return;
    const auto& added = sites_[node] = std::make_shared<Site>();
    added->node = node;
    spawn(tend(added));
  }
  Site& site = *sites_.at(node);
  std::erase_if(site.tasks, [&](const auto& running) {
    const auto same =
        std::ranges::find_if(tasks, std::bind_front(&DrainTask::continues, &running->task));
    if (same != tasks.end() && *same == running->task) return false;
    site.notify();
    running->over = same == tasks.end();
    running->asked = false;
    if (same != tasks.end()) running->task = *same;
    return running->over;
  });
  for (const DrainTask& task : tasks) {
    if (site.has(task)) continue;
    site.tasks.push_back(std::make_shared<Running>(Running{task}));
    site.notify();
  }
  if (tasks.empty()) sites_.erase(node);
}

void Evictor::annotate(const Atom& node, Report& report) const {
  const auto found = sites_.find(node);
  if (found == sites_.end()) return;
  for (const auto& running : found->second->tasks) {
    const Atom& source = running->task.source;
    if (!running->blocked.empty())
      report.concerns.push_back({source, Concern::Kind::kBlocked, running->blocked});
    if (!running->awaited.empty())
      report.concerns.push_back({source, Concern::Kind::kWaiting, running->awaited});
  }
}

std::size_t Evictor::pods_remaining() const {
  std::size_t count = 0;
  for (const auto& [node, site] : sites_) {
    for (const auto& running : site->tasks) count += running->remaining;
  }
  return count;
}

Task<> Evictor::tend(std::shared_ptr<Site> site) {
  int failures = 0;
  while (!site->tasks.empty()) {
    site->woken = false;
    std::optional<Time> wake_at;
    bool just_listed = false;
    if (!site->due(clock_()).empty()) {
      just_listed = co_await list_afresh(site);
      failures = just_listed ? 0 : failures + 1;
      if (!just_listed) wake_at = clock_() + back_off(failures, 250ms, site->urgent() ? 1s : 10s);
    }
    // A copy, since a task's end comes back to `assign`.
    for (const auto& running : std::vector(site->tasks)) {
      if (running->over) continue;
      if (running->first_listed) {
        keep_earliest(wake_at, step(site, *running, just_listed));
      } else if (failures == 0 || clock_() < start_of(running->task)) {
        keep_earliest(wake_at, start_of(running->task));
      }
    }
    if (site->woken) continue;
    co_await site->wake.wait_for(wake_at ? *wake_at - clock_() : Duration::max());
  }
  site->informer.reset();
}

Task<bool> Evictor::list_afresh(std::shared_ptr<Site> site) {
  const bool urgent = site->urgent();
  Lane& lane = urgent ? urgent_ : ordinary_;
  while (lane.listing >= kMostLists * (urgent ? kUrgentFactor : 1)) {
    co_await lane.list_ended.wait_for(500ms);
    if (site->urgent() != urgent)
      co_return co_await list_afresh(site);  // A notice has come meanwhile.
  }
  const std::vector<std::shared_ptr<Running>> due = site->due(clock_());
  ++lane.listing;
  kube::Collection on_node = kube::pods_on(site->node);
  on_node.urgent = urgent;
  const std::function<bool(const Pod&)> all;
  kube::Reply<std::vector<Pod>> pods = co_await kube::list_pods(api_, on_node, all);
  --lane.listing;
  lane.list_ended.notify_one();
  if (!pods) {
    client_.report_failure(pods.error());
    for (const auto& running : due) {
      set_blocked(*site, *running, cat("cannot list the node's pods: ", pods.error().message));
    }
    co_return false;
  }
  site->informer.reset();  // It may lag behind this list.
  site->pods = std::move(*pods);
  for (const auto& running : due) {
    std::unordered_set<Atom>& uids = running->first_listed.emplace();
    for (const Pod& pod : site->pods) uids.insert(pod.uid);
  }
  co_return true;
}

void Evictor::follow(Site& site) {
  const auto put = [&site](kube::Informer::Event, std::string_view message) {
    return kube::decode_pod(message).map([&](Pod pod) {
      const auto known = std::ranges::find(site.pods, pod.uid, &Pod::uid);
      site.notify();
      return ((known != site.pods.end() ? *known : site.pods.emplace_back()) = std::move(pod)).uid;
    });
  };
  const auto erase = [&site](const Atom& uid) {
    std::erase_if(site.pods, [&](const Pod& pod) { return pod.uid == uid; });
    site.attempts.erase(uid);
    site.notify();
  };
  kube::Collection on_node = kube::pods_on(site.node);
  on_node.urgent = site.urgent();
  site.informer = std::make_unique<kube::Informer>(
      api_, on_node,
      kube::Informer::Handlers{put, erase, [&site] { site.notify(); },
                               std::bind_front(&Client::report_failure, &client_)});
  for (const Pod& pod : site.pods) site.informer->adopt(pod.uid);
}

std::optional<Time> Evictor::step(const std::shared_ptr<Site>& site, Running& running,
                                  bool just_listed) {
  const Time now = clock_();
  const DrainTask task = running.task;
  if (!running.first_listed) return std::nullopt;
  DrainStep next = next_drain_step(
      task,
      {site->pods, *running.first_listed, site->attempts, own_pod_, client_.daemon_sets(),
       budgets(), unsettled_by_ == site->node ? Time() : unsettled_until_},
      now);
  running.remaining = next.remaining;
  const bool believed = just_listed || task.disruption.cannot_wait(now) ||
                        (site->informer && site->informer->current());
  if (next.occupied || (next.finished && believed)) {
    if (!next.occupied && task.threat.has_no_execute()) unsettle({});
    running.over = true;
    running.blocked.clear();
    running.awaited.clear();
    client_.stepped(site->node, task, next);
    return std::nullopt;
  }
  if (std::exchange(next.finished, false)) keep_earliest(next.wake_at, now + 250ms);
  if (!site->informer) follow(*site);
  const bool asks_budgets = !task.disruption.urgent && !task.disruption.ignore_budgets;
  if (asks_budgets && !budget_cache_) {
    budget_cache_.emplace(api_, std::bind_front(&Evictor::budgets_changed, this));
    spawn(forget_budgets_when_idle());
  }
  if (!asks_budgets || (budget_cache_ && budget_cache_->answered()))
    begin_removals(site, task, next.removals);
  if ((next.needs_barrier || !next.unrecorded.empty()) && !std::exchange(running.asked, true))
    client_.stepped(site->node, task, next);
  set_blocked(*site, running, std::move(next.blocked));
  if (std::exchange(running.awaited, next.awaited) != next.awaited) client_.touch(site->node);
  return next.wake_at;
}

void Evictor::begin_removals(const std::shared_ptr<Site>& site, const DrainTask& task,
                             std::span<const Removal> removals) {
  for (const auto& [pod, grace, force, returns] : removals) {
    const auto [place, is_first] = site->attempts.try_emplace(pod->uid);
    Attempt& attempt = place->second;
    const bool unpaced = force || (is_first && task.disruption.urgent);
    if (auto refusal = unpaced ? std::nullopt : pacer_.admit(*pod, budgets(), clock_())) {
      attempt = {Attempt::State::kOverBudget, clock_(), attempt.failures, std::move(refusal->cause),
                 refusal->retry_at};
      site->notify();
    } else {
      attempt.state = Attempt::State::kUnderWay;
      if (returns && task.threat.has_no_execute()) unsettle(site->node);
      spawn(remove(site, task, *pod, grace, force));
    }
  }
}

void Evictor::unsettle(const Atom& node) {
  constexpr Duration kTimeToLand = 2s;
  unsettled_by_ = node;
  unsettled_until_ = clock_() + kTimeToLand;
}

void Evictor::budgets_changed(const Atom& ns) {
  for (const auto& [node, site] : sites_) {
    for (const Pod& pod : site->pods) {
      if (!ns.empty() && pod.id.ns != ns) continue;
      site->notify();
      const auto last = site->attempts.find(pod.uid);
      if (last != site->attempts.end() && last->second.state == Attempt::State::kOverBudget)
        last->second.retry_at = Time();
    }
  }
}

Task<> Evictor::forget_budgets_when_idle() {
  do {
    co_await sleep_for(1min);
  } while (!sites_.empty() || ordinary_.removing > 0);
  budget_cache_.reset();
  pacer_ = {};
}

void Evictor::set_blocked(const Site& site, Running& running, std::string blocked) const {
  if (running.blocked == blocked) return;
  running.blocked = std::move(blocked);
  if (!running.blocked.empty()) {
    log::warn("eviction is blocked",
              {{"node", site.node}, {"rule", running.task.source}, {"cause", running.blocked}});
  }
  client_.touch(site.node);
}

Task<kube::Reply<>> Evictor::send(Site& site, const DrainTask& task, const Pod& pod,
                                  std::optional<Duration> grace, bool force) {
  const bool urgent = task.disruption.urgent;
  Lane& lane = urgent ? urgent_ : ordinary_;
  while (lane.removing >= kMostRemovals * (urgent ? kUrgentFactor : 1))
    co_await lane.removal_ended.wait();
  ++lane.removing;
  bool confirmed = task.disruption.cannot_wait(clock_());
  if (!confirmed && site.has(task)) confirmed = co_await client_.confirm(site.node, task.source);
  const kube::CallOptions options{
      urgent, [&] { return confirmed && site.has(task) && client_.may_evict(task); }};
  const auto end_pod = force ? kube::delete_pod : kube::evict_pod;
  kube::Reply<> reply = co_await end_pod(api_, pod.id, pod.uid, grace, options);
  --lane.removing;
  lane.removal_ended.notify_one();
  co_return reply;
}

Task<> Evictor::remove(std::shared_ptr<Site> site, DrainTask task, Pod pod,
                       std::optional<Duration> grace, bool force) {
  const kube::Reply<> reply = co_await send(*site, task, pod, grace, force);
  Attempt& attempt = site->attempts[pod.uid];
  attempt = {Attempt::State::kAccepted, clock_(), attempt.failures + 1};
  site->notify();
  if (reply) {
    log::info(force ? "pod deleted" : "pod evicted",
              {{"node", site->node}, {"pod", to_string(pod.id)}, {"rule", task.source}});
    evictions.add({{"result", force ? "deleted" : "evicted"}});
    client_.evicted(site->node, task, pod);
    co_return;
  }
  const kube::Failure& failure = reply.error();
  std::optional<std::string> refusal = kube::budget_refusal(failure);
  if (!force) {
    std::string cause = pacer_.refused(pod, budgets(), refusal.value_or(""), clock_());
    if (refusal) refusal = std::move(cause);
  }
  attempt.state = refusal ? Attempt::State::kOverBudget : Attempt::State::kFailed;
  if (refusal) attempt.retry_at = clock_() + 250ms;
  if (failure.withdrawn) co_return;
  attempt.cause = refusal.value_or(failure.message);
  evictions.add({{"result", refusal ? "budget" : "failed"}});
  if (!refusal && failure.causes.empty()) client_.report_failure(failure);
}

}  // namespace nodemark
