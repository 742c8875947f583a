#include "cli/status_report.h"

#include "base/text.h"
#include "cli/report_table.h"
#include "fleet/messages.h"
#include "model/keys.h"
#include "plan/turn.h"

namespace nodemark::cli {
namespace {

// One source's disruption of one node.
struct Entry {
  Atom node, source;
  Phase phase = Phase::kNone;
  std::optional<Time> since;
  std::string blocked_by, waits_for, cause;
  bool stuck = false;
};

void add_blocker(const StoredRule* rule, Entry& entry) {
  if (rule == nullptr || !rule->posted) return;
  const RuleStatus& status = rule->posted->status;
  const auto found = status.blockers.find(entry.node);
  if (found == status.blockers.end()) return;
  entry.blocked_by = found->second;
  entry.stuck = status.reason != RuleStatus::Reason::kWaiting;
}

// For a rule: what has set it off on this node.
std::string cause_of(const Rule& rule, const Node& node) {
  for (const ConditionTest& test : rule.when.value_or(When()).conditions) {
    const Condition* condition = node.find_condition(test.type);
    if (condition != nullptr && condition->status == test.status)
      return cat(test.type, "=", test.status);
  }
  return rule.rollout && !rule.rollout->round.empty() ? cat("round ", rule.rollout->round) : "";
}

void add_entries(const Node& node, const Ledger& ledger, const StoredRules& rules, Time now,
                 std::vector<Entry>& entries) {
  const std::size_t first = entries.size();
  for (const auto& [source, state] : ledger.progress) {
    if (state.shown_phase() == Phase::kNone && !state.turn) continue;
    const StoredRule* stored = rules.find(source);
    const Rule* rule = stored != nullptr ? &stored->compiled.rule : nullptr;
    Entry& entry = entries.emplace_back(Entry{node.name, source, state.shown_phase(),
                                              state.turn ? state.turn->began : state.since});
    entry.waits_for = describe_turn(node, ledger, source, rule);
    add_blocker(stored, entry);
    if (rule == nullptr) continue;
    entry.cause = cause_of(*rule, node);
    if (!entry.since && !stored->author.empty()) entry.since = rule->birth.time;
    // The controller may be down, or have too many to name.
    if (state.turn && is_overdue(*rule, *state.turn, now) && !std::exchange(entry.stuck, true))
      entry.blocked_by =
          cat("its turn has passed its timeout, and still waits for ", entry.waits_for);
  }
  for (const Notice& notice : read_notices(node).value_or(std::vector<Notice>())) {
    if (!notice.in_force(node, now)) continue;
    auto entry = std::ranges::find(entries.begin() + long(first), entries.end(), notice.source(),
                                   &Entry::source);
    if (entry == entries.end() && notice.obstacle == Obstacle()) continue;
    if (entry == entries.end())
      entry = entries.insert(entry, {node.name, notice.source(), Phase::kWaiting});
    entry->since = notice.from;
    entry->cause =
        cat(to_string(notice.kind), notice.at ? cat(" at ", format_time(*notice.at)) : "");
    const Obstacle obstacle =
        node.annotations.get(kDrainedAnnotation) == "false"
            ? Obstacle{Obstacle::Kind::kBlocked, "pods were left at the deadline"}
            : notice.obstacle;
    entry->blocked_by = to_string(obstacle);
    entry->stuck = obstacle.kind == Obstacle::Kind::kBlocked;
  }
}

void add_deleted_nodes(const StoredRule& rule, std::vector<Entry>& entries) {
  for (const Departure& gone : rule.posted.value_or(PostedStatus()).memory.departures) {
    Entry& entry = entries.emplace_back(
        Entry{gone.node, rule.compiled.rule.source, Phase::kPlacing, gone.since});
    entry.cause = "the Node is deleted";
    entry.waits_for = "its evicted pods to be Ready elsewhere";
    add_blocker(&rule, entry);
  }
}

char cell_of(const Node& node, const Result<Ledger>& ledger, std::span<const Entry> entries) {
  const auto is_under_way = [](const Entry& entry) { return !entry.waits_for.empty(); };
  const auto waits = [](const auto& entry) { return entry.second.waiting_since.has_value(); };
  if (!ledger || std::ranges::any_of(entries, &Entry::stuck)) return '!';
  if (std::ranges::any_of(entries, is_under_way)) return '*';
  if (!node.ready()) return 'x';
  if (node.unschedulable || std::ranges::count(entries, Phase::kClosed, &Entry::phase) > 0)
    return 'c';
  return !entries.empty() || std::ranges::any_of(ledger->progress, waits) ? 'w' : '.';
}

json::value unless_empty(std::string_view text) {
  return text.empty() ? json::value() : json::value(text);
}

json::object entry_as_json(const Entry& entry, const StoredRule* rule) {
  const bool by_hand = rule != nullptr && !rule->reason.empty();
  return {{"name", entry.node.view()},
          {"source", entry.source.view()},
          {"phase", to_string(entry.phase)},
          {"since", time_or_null(entry.since)},
          {"blockedBy", unless_empty(entry.blocked_by)},
          {"stuck", entry.stuck},
          {"waitsFor", unless_empty(entry.waits_for)},
          {"reason", unless_empty(by_hand ? rule->reason.view() : entry.cause)},
          {"requestedBy", unless_empty(by_hand ? rule->author.view() : "")},
          {"expires", time_or_null(rule != nullptr ? rule->compiled.rule.expires : std::nullopt)}};
}

json::object controller_as_json(const Presence& presence) {
  const bool known = presence.state != Presence::State::kUnknown;
  return {{"alive", known ? json::value(presence.state == Presence::State::kAlive) : json::value()},
          {"name", unless_empty(presence.name)},
          {"message", describe(presence)}};
}

// Those that need a person first.
json::array rules_as_json(const StoredRules& stored) {
  std::vector<std::pair<RuleStatus, Atom>> statuses;
  for (const StoredRule& rule : stored.rules) {
    const bool seen = rule.posted && rule.posted->generation == rule.generation;
    RuleStatus status = rule.posted.value_or(PostedStatus()).status;
    if (!seen)
      std::tie(status.reason, status.message) =
          std::pair(RuleStatus::Reason::kProgressing, "no controller has seen it as it now is");
    statuses.emplace_back(std::move(status), rule.compiled.rule.source);
  }
  std::ranges::stable_sort(statuses, std::greater<>(), [](const auto& entry) {
    return std::pair(entry.first.stalled(), entry.first.reason);
  });
  json::array rules;
  for (const auto& [status, source] : statuses) {
    rules.push_back(json::object{
        {"source", source.view()},
        {"ready", status.ready()},
        {"stalled", status.stalled()},
        {"reason", to_string(status.reason)},
        {"message", status.message},
        {"rollout", status.rollout ? progress_as_json(*status.rollout) : json::value()}});
  }
  return rules;
}

json::array budgets_as_json(const StoredBudgets& stored) {
  json::array budgets;
  for (const auto& [name, one] : stored) {
    const auto count = [&status = one.status](const char* member) {
      return JsonView(status)[member].integer().value_or(0);
    };
    const auto& [budget, problems] = one.compiled;
    std::string note = budget.paused ? describe_pause(budget) : "";
    if (!problems.empty())
      note = cat("NodeBudget ", name,
                 " stops all disruption until it is corrected: ", to_string(problems.front()));
    budgets.push_back(json::object{{"name", name.view()},
                                   {"selectedNodes", count("selectedNodes")},
                                   {"unavailableNodes", count("unavailableNodes")},
                                   {"allowed", count("allowed")},
                                   {"paused", budget.paused},
                                   {"message", unless_empty(note)}});
  }
  return budgets;
}

}  // namespace

json::value status_report(const Observations& seen, Time now) {
  std::vector<Entry> entries;
  std::map<Atom, std::string> zones;
  NodeSample unreadable;
  for (const Node& node : seen.nodes) {
    const Result<Ledger> ledger = read_ledger(node);
    if (!ledger) unreadable.add(node.name, ledger.error().message);
    const std::size_t first = entries.size();
    if (ledger) add_entries(node, *ledger, seen.rules, now, entries);
    static const Atom kZone = "topology.kubernetes.io/zone";
    zones[node.labels.get(kZone).value_or(Atom())] +=
        cell_of(node, ledger, std::span(entries).subspan(first));
  }
  for (const StoredRule& rule : seen.rules.rules) add_deleted_nodes(rule, entries);
  std::ranges::stable_sort(entries, {}, [](const Entry& entry) {
    return std::pair(!entry.stuck, entry.since.value_or(Time::max()));
  });

  json::array nodes, grid, warnings = text_list(seen.warnings);
  for (const Entry& entry : entries)
    nodes.push_back(entry_as_json(entry, seen.rules.find(entry.source)));
  for (const auto& [zone, cells] : zones)
    grid.push_back(json::object{{"zone", zone.view()}, {"nodes", cells.size()}, {"grid", cells}});
  if (unreadable.count > 0) warnings.emplace_back(describe_unreadable_ledgers(unreadable));
  return json::object{{"controller", controller_as_json(seen.controller)},
                      {"rules", rules_as_json(seen.rules)},
                      {"budgets", budgets_as_json(seen.budgets)},
                      {"nodes", std::move(nodes)},
                      {"zones", std::move(grid)},
                      {"warnings", std::move(warnings)}};
}

}  // namespace nodemark::cli
