#include "control/rules/status_writer.h"

#include <algorithm>

#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"

namespace nodemark {
namespace {

using Reason = RuleStatus::Reason;

constexpr std::size_t kLongestMessage = 2048;
constexpr std::size_t kPostsAtOnce = 4;
constexpr Duration kCountsPause = 1s;  // Between posts that change nothing but counts and names.

metrics::Gauge rule_state("nodemark_rule_status",
                          "1 for the reason of each rule's Ready condition.");
metrics::Gauge matched_nodes("nodemark_rule_matched_nodes", "Nodes that a rule selects.");
metrics::Gauge synced_nodes("nodemark_rule_synced_nodes", "Selected nodes that are as it wants.");
metrics::Gauge gated_nodes("nodemark_gated_nodes", "Nodes on which a rule's gate is closed.");
metrics::Gauge rollout_nodes("nodemark_rollout_nodes",
                             "The nodes of a rollout, by state: done, turn or waiting.");
metrics::Gauge held_releases("nodemark_release_held",
                             "1 for a deleted rule whose release the brake holds back.");
metrics::Gauge held_notices("nodemark_notices_held", "1 while a notice waits for its turn.");
metrics::Gauge unreadable_ledgers("nodemark_unreadable_ledgers",
                                  "Nodes whose ledger is damaged or of a newer version.");

metrics::Gauge budget_selected("nodemark_budget_selected_nodes",
                               "Nodes that a NodeBudget selects.");
metrics::Gauge budget_unavailable("nodemark_budget_unavailable_nodes",
                                  "Those of them that are cordoned, not Ready or being disrupted.");
metrics::Gauge budget_allowed("nodemark_budget_allowed_nodes",
                              "How many more may be disrupted now.");
metrics::Gauge unreadable_budgets("nodemark_unreadable_budgets",
                                  "1 while a NodeBudget cannot be read.");

void clear_gauges() {
  for (metrics::Gauge* gauge :
       {&rule_state, &matched_nodes, &synced_nodes, &gated_nodes, &rollout_nodes, &held_releases,
        &held_notices, &unreadable_ledgers, &budget_selected, &budget_unavailable, &budget_allowed,
        &unreadable_budgets}) {
    gauge->clear();
  }
}

std::string describe(const std::vector<Problem>& problems) {
  std::vector<std::string> lines;
  lines.reserve(problems.size());
  for (const Problem& problem : problems) lines.push_back(to_string(problem));
  return join(lines, "; ");
}

RuleStatus status_of(const StoredRule& stored, bool surplus, RuleStatus status) {
  if (!stored.valid())
    status = {.reason = Reason::kInvalid, .message = describe(stored.compiled.problems)};
  if (surplus) {
    status = {.reason = Reason::kInvalid,
              .message = cat("the cluster has more than ", kMostRules,
                             " rules, and the newest are left out; delete some")};
  }
  if (!stored.compiled.ignored.empty()) status.message += "; " + describe(stored.compiled.ignored);
  status.message = std::string(truncate(status.message, kLongestMessage));
  return status;
}

json::object budget_status(const StoredBudget& stored, const BudgetUse& use, Time now) {
  const bool valid = stored.compiled.problems.empty();
  const std::vector<JsonView> old = JsonView(stored.status)["conditions"].items();
  const bool same = !old.empty() && (old.front()["status"].text() == "True") == valid;
  const Time since = same ? old.front()["lastTransitionTime"].time().value_or(now) : now;
  const std::string_view reason = !valid                          ? "Invalid"
                                  : stored.compiled.budget.paused ? "Paused"
                                                                  : "Enforced";
  const std::string message =
      valid ? cat(use.unavailable, " of ", count_of(use.selected, "node"), " unavailable")
            : cat("nothing more is disrupted until this is corrected: ",
                  truncate(describe(stored.compiled.problems), kLongestMessage));
  json::array conditions;
  conditions.emplace_back(
      condition_as_json("Ready", valid, reason, message, stored.generation, since));
  conditions.emplace_back(
      condition_as_json("Stalled", !valid, reason, "", stored.generation, since));
  return {{"observedGeneration", stored.generation},
          {"selectedNodes", use.selected},
          {"unavailableNodes", use.unavailable},
          {"allowed", use.allowed},
          {"conditions", std::move(conditions)}};
}

// A CRD that is not ours, or not as new, drops the details. They are then written once, not for
// ever.
bool is_up_to_date(const PostedStatus& posted, const PostedStatus& wanted,
                   const std::optional<PostedStatus>& written) {
  const auto headline = [](const PostedStatus& of) {
    return std::tie(of.status.matched, of.status.synced, of.status.message);
  };
  const auto details = [](const PostedStatus& of) {
    return std::tie(of.memory, of.status.rollout, of.status.blockers);
  };
  return headline(posted) == headline(wanted) &&
         (details(posted) == details(wanted) || (written && details(*written) == details(wanted)));
}

}  // namespace

StatusWriter::StatusWriter(kube::EventRecorder& events, Reconciler& reconciler, RuleCache& rules)
    : events_(events), reconciler_(reconciler), rules_(rules) {
  spawn(post_in_turn());
  spawn(post_budgets());
}

void StatusWriter::clear() {
  wanted_.clear();
  held_releases_.clear();
  clear_gauges();
}

void StatusWriter::update(const Decision& decision) {
  static const SourceState kBlank;
  const auto state_of = [&](const Atom& source) -> const SourceState& {
    const auto found = decision.sources.find(source);
    return found != decision.sources.end() ? found->second : kBlank;
  };
  std::map<Atom, Posting> earlier = std::exchange(wanted_, {});
  clear_gauges();
  for (const auto& [source, stored] : rules_.rules()) {
    const SourceState& state = state_of(source);
    const RuleStatus status = status_of(stored, rules_.is_surplus(source), state.status);
    const RuleMemory* memory = recall(&decision.memory, source, &stored.compiled.rule);
    wanted_[source] = {
        stored.uid,
        {stored.generation, status, as_posted(memory != nullptr ? *memory : RuleMemory())},
        earlier[source].not_before,
        earlier[source].written};
    rule_state.set(1, {{"rule", source}, {"reason", to_string(status.reason)}});
    matched_nodes.set(static_cast<double>(status.matched), {{"rule", source}});
    synced_nodes.set(static_cast<double>(status.synced), {{"rule", source}});
    if (const std::optional<RolloutProgress>& progress = status.rollout) {
      rollout_nodes.set(double(progress->done), {{"rule", source}, {"state", "done"}});
      rollout_nodes.set(double(progress->in_turn), {{"rule", source}, {"state", "turn"}});
      rollout_nodes.set(double(progress->waiting), {{"rule", source}, {"state", "waiting"}});
    }
    if (stored.compiled.rule.gate)
      gated_nodes.set(double(state.tally.gated.count), {{"rule", source}});
  }
  note_releases(decision);
  unreadable_ledgers.set(double(state_of(Atom()).tally.found(Concern::Kind::kBlocked).count));
  budgets_ = decision.budgets;
  for (const auto& [name, use] : budgets_) {
    budget_selected.set(double(use.selected), {{"budget", name}});
    budget_unavailable.set(double(use.unavailable), {{"budget", name}});
    budget_allowed.set(double(use.allowed), {{"budget", name}});
  }
  unreadable_budgets.set(reconciler_.budgets().unreadable.empty() ? 0 : 1);
  dirty_ = budgets_dirty_ = true;
  dirtied_.notify_all();
}

// A deleted rule has no status to say that its release must wait.
void StatusWriter::note_releases(const Decision& decision) {
  const std::set<Atom> said = std::exchange(held_releases_, {});
  held_notices.set(0);
  for (const auto& [source, state] : decision.sources) {
    if ((!state.hold && !state.wait) || rules_.rules().contains(source)) continue;
    const std::optional<RuleAddress> address = RuleAddress::of(source);
    if (!address) {
      held_notices.set(1);
      continue;
    }
    held_releases_.insert(source);
    held_releases.set(1, {{"rule", source}});
    if (said.contains(source)) continue;
    const std::string reason(to_string(state.status.reason));
    log::warn("held by the brake",
              {{"rule", source}, {"reason", reason}, {"detail", state.status.message}});
    events_.record({address->subject({}), true, reason, state.status.message});
  }
}

Task<> StatusWriter::post_in_turn() {
  std::vector<Atom> due;
  const std::function<Task<>(std::size_t)> post_one = [&](std::size_t i) { return post(due[i]); };
  for (bool behind = false;;) {
    if (!dirty_) co_await dirtied_.wait_for(behind ? kCountsPause / 4 : Duration::max());
    dirty_ = behind = false;
    due.clear();
    for (const auto& [source, posting] : wanted_) {
      const PostedStatus& wanted = posting.posted;
      const auto stored = rules_.rules().find(source);
      if (stored == rules_.rules().end() || stored->second.generation != wanted.generation)
        continue;
      const std::optional<PostedStatus>& posted = stored->second.posted;
      const bool news = !posted || posted->generation != wanted.generation ||
                        posted->status.reason != wanted.status.reason;
      if (!news && is_up_to_date(*posted, wanted, posting.written)) continue;
      behind = true;
      if ((news && last_failure_.empty()) || steady_now() >= posting.not_before)
        due.push_back(source);
    }
    co_await in_parallel(due.size(), kPostsAtOnce, post_one);
  }
}

Task<bool> StatusWriter::patch_status(RuleAddress address, Atom uid, json::object status) {
  json::object patch;
  patch["metadata"].emplace_object()["uid"] = uid.view();
  patch["status"] = std::move(status);
  const kube::Call call{.method = "PATCH",
                        .path = address.path() + "/status?fieldManager=nodemark",
                        .body = json::serialize(patch),
                        .content_type = kube::kMergePatch,
                        .options = {.allowed = reconciler_.may_write}};
  const kube::Reply<std::string> reply = co_await reconciler_.api().call(call);
  // The original Labeler CRD has no status, and answers as for a deleted object.
  if (reply || reply.error().code == 404) {
    last_failure_.clear();
    co_return true;
  }
  if (!reply.error().withdrawn &&
      std::exchange(last_failure_, reply.error().message) != reply.error().message) {
    log::warn("cannot write a rule's status",
              {{"rule", cat(address.kind->kind, "/", address.id.name)}, {"error", last_failure_}});
  }
  co_return false;
}

Task<> StatusWriter::post(Atom source) {
  const auto wanted = wanted_.find(source);
  auto stored = rules_.rules().find(source);
  if (wanted == wanted_.end() || stored == rules_.rules().end() ||
      stored->second.uid != wanted->second.uid)
    co_return;
  wanted->second.not_before = steady_now() + kCountsPause;

  const Atom uid = wanted->second.uid;
  const std::optional<PostedStatus> old = stored->second.posted;
  PostedStatus posted = wanted->second.posted;
  const Time now = reconciler_.now();
  posted.since = old && old->status.ready() == posted.status.ready() ? old->since : now;
  posted.stalled_since = old && old->status.stalled() == posted.status.stalled()
                             ? std::max(old->stalled_since, stored->second.compiled.rule.birth.time)
                             : now;
  const json::object status = status_as_json(posted);
  const bool written = co_await patch_status(stored->second.address, uid, status);

  stored = rules_.rules().find(source);
  if (!written || stored == rules_.rules().end() || stored->second.uid != uid) co_return;
  stored->second.posted = posted;
  if (const auto still = wanted_.find(source); still != wanted_.end())
    still->second.written = posted;
  if (!old || old->generation != posted.generation || old->status.reason != posted.status.reason) {
    announce(stored->second, posted.status);
  }
}

Task<> StatusWriter::post_budgets() {
  for (;;) {
    while (!std::exchange(budgets_dirty_, false)) co_await dirtied_.wait();
    std::vector<std::tuple<RuleAddress, Atom, json::object>> due;
    for (const auto& [name, stored] : reconciler_.stored_budgets()) {
      const auto use = budgets_.find(name);
      if (use == budgets_.end() && stored.compiled.problems.empty()) continue;
      json::object status = budget_status(stored, use != budgets_.end() ? use->second : BudgetUse(),
                                          reconciler_.now());
      if (stored.status != status)
        due.emplace_back(RuleAddress{&kNodeBudget, {{}, name}}, stored.uid, std::move(status));
    }
    for (const auto& entry : due) {
      const bool written =
          co_await patch_status(std::get<0>(entry), std::get<1>(entry), std::get<2>(entry));
      budgets_dirty_ = budgets_dirty_ || (!written && reconciler_.may_write());
    }
    if (!due.empty()) co_await sleep_for(kCountsPause);
  }
}

void StatusWriter::announce(const StoredRule& stored, const RuleStatus& status) {
  if (status.reason == Reason::kProgressing) return;
  const std::string reason(to_string(status.reason));
  log::write(
      status.ready() ? log::Level::kInfo : log::Level::kWarning, "rule status",
      {{"rule", stored.compiled.rule.source}, {"reason", reason}, {"detail", status.message}});
  const kube::Subject subject = stored.address.subject(stored.uid);
  events_.record({subject, !status.ready(), reason, status.message});
  if (stored.compiled.ignored.empty()) return;
  events_.record({subject, true, "FieldIgnored", describe(stored.compiled.ignored)});
}

}  // namespace nodemark
