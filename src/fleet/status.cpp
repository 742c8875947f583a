#include "fleet/status.h"

#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "fleet/messages.h"
#include "plan/gate.h"

namespace nodemark {
namespace {

using Reason = RuleStatus::Reason;

constexpr std::array<std::string_view, 11> kReasons{
    "Synced",    "DryRun", "Expired", "Progressing", "Waiting", "Paused",
    "OverLimit", "Halted", "Blocked", "Conflict",    "Invalid"};

void add_blocker(const Atom& node, const std::string& message, Blockers& blockers) {
  constexpr std::size_t kMostBlockers = 50, kLongest = 500;
  std::string& text = blockers[node];
  text = truncate(cat(text, text.empty() ? "" : ": ", message), kLongest);
  if (blockers.size() > kMostBlockers) blockers.erase(std::prev(blockers.end()));
}

void count(const Node& node, const Report& report, std::unordered_map<Atom, SourceState>& sources) {
  std::set<std::pair<Atom, Concern::Kind>> concerned;
  for (const auto& [source, kind, message] : report.concerns) {
    if (!concerned.emplace(source, kind).second) continue;
    Tally& tally = sources[source].tally;
    tally.concerns.at(std::size_t(kind)).add(node.name, message);
    if (kind >= Concern::Kind::kBlocked && kind != Concern::Kind::kPaused)
      add_blocker(node.name, message, tally.blockers);
  }
  for (const Outcome& outcome : report.outcomes) {
    Tally& tally = sources[outcome.source].tally;
    tally.known = outcome.known;
    if (tally.example.empty()) tally.example = node.name;
    tally.matched += outcome.selected ? 1 : 0;
    tally.in_force += outcome.in_force ? 1 : 0;
    tally.let_go += outcome.lets_go ? 1 : 0;
    if (outcome.in_turn) tally.in_turn.insert(node.name);
    if (!outcome.formerly.empty()) tally.inherited.add(node.name, outcome.formerly);
    if (outcome.lacks_row) tally.without_row.add(node.name);
    if (outcome.phase == Phase::kEvicting) tally.evicting.add(node.name);
    tally.waiting += entry_of(&report.requests, outcome.source).needs_turn ? 1 : 0;
    if (outcome.eligible && !outcome.has_marks) tally.unmarked.add(node.name);
    const auto concern = concerned.lower_bound({outcome.source, {}});
    if (outcome.outstanding) {
      tally.outstanding.add(node.name);
    } else if (const Placement& wait = entry_of(&report.placements, outcome.source);
               !wait.displaced.empty()) {
      tally.placing.add(node.name, to_string(wait.displaced.front().owner));
    } else if (outcome.selected && !outcome.in_turn &&
               (concern == concerned.end() || concern->first != outcome.source)) {
      ++tally.synced;
    }
  }
  for (const ClosedGate& gate : report.gates) sources[gate.source].tally.gated.add(node.name);
}

Reason reason_for(Wait::Cause cause) {
  if (cause == Wait::Cause::kPaused) return Reason::kPaused;
  return cause >= Wait::Cause::kUnreadableBudget || cause == Wait::Cause::kShrunkControlPlane
             ? Reason::kBlocked
             : Reason::kWaiting;
}

std::pair<Reason, std::string> judge(const Atom& source, const Rule* rule, const SourceState& state,
                                     std::span<const DaemonSet> daemon_sets, Time now) {
  const Tally& tally = state.tally;
  const auto said = [&](Concern::Kind kind) {
    return cat("on ", tally.found(kind).describe(), ": ", tally.found(kind).message);
  };
  if (rule != nullptr && rule->dry_run) {
    const bool invalid = tally.found(Concern::Kind::kInvalid).count > 0;
    return {Reason::kDryRun,
            cat("dry run: ", tally.unmarked.describe(), " would ",
                rule->pick ? "be candidates" : "change",
                tally.evicting.count > 0 ? cat("; its evictions have stopped half done on ",
                                               tally.evicting.describe(), ", where its marks stay")
                                         : "",
                invalid ? cat("; ", said(Concern::Kind::kInvalid)) : "")};
  }
  if (state.hold) return {Reason::kOverLimit, describe(*state.hold, source, rule)};
  if (tally.found(Concern::Kind::kHalted).count > 0) return {Reason::kHalted, describe_halt(tally)};
  const bool expired = rule != nullptr && rule->has_expired(now);
  if (rule != nullptr && rule->paused && !expired) return {Reason::kPaused, describe_pause(*rule)};
  if (rule != nullptr && rule->gate && !expired) {
    if (auto cause = why_never_opens(*rule->gate, daemon_sets)) return {Reason::kBlocked, *cause};
  }
  for (const auto& [type, meant] : tally.absent_conditions) {
    if (!meant.empty())
      return {Reason::kInvalid,
              cat("`when` tests for ", quote(type), ", but its nodes report ", quote(meant))};
  }
  for (const auto& [kind, reason] : {std::pair(Concern::Kind::kBlocked, Reason::kBlocked),
                                     std::pair(Concern::Kind::kInvalid, Reason::kInvalid),
                                     std::pair(Concern::Kind::kPaused, Reason::kPaused),
                                     std::pair(Concern::Kind::kWaiting, Reason::kWaiting)}) {
    if (tally.found(kind).count > 0) return {reason, said(kind)};
  }
  if (state.wait) return {reason_for(state.wait->cause), describe(*state.wait, source)};
  if (!tally.in_turn.empty()) return {Reason::kProgressing, describe_turns(tally)};
  if (tally.found(Concern::Kind::kConflict).count > 0)
    return {Reason::kConflict, said(Concern::Kind::kConflict)};
  if (tally.outstanding.count > 0) {
    return {Reason::kProgressing, cat(tally.outstanding.describe(), " still to do")};
  }
  if (tally.placing.count > 0) {
    return {Reason::kProgressing, describe_placing(tally.placing)};
  }
  if (expired)
    return {Reason::kExpired,
            cat("it expired at ", format_time(rule->expires.value_or(now)), ", and holds no node")};
  std::string message =
      tally.matched == 0 ? "no node matches" : cat(count_of(tally.matched, "node"), " in sync");
  if (tally.in_force != tally.matched && (rule == nullptr || !rule->gives_nodes_back()))
    message += cat(", in force on ", tally.in_force);
  if (rule != nullptr && rule->when && rule->gives_nodes_back() && !rule->pick &&
      tally.unmarked.count > 0)
    message += cat("; `when` still holds on ", tally.unmarked.describe(),
                   ", whose turn was ended by hand");
  if (tally.gated.count > 0) message += cat("; gate closed on ", tally.gated.describe());
  return {Reason::kSynced, message};
}

}  // namespace

std::string to_string(const RolloutProgress& progress) {
  return cat(progress.done, "/", progress.total());
}

std::string_view to_string(Reason reason) { return kReasons.at(static_cast<std::size_t>(reason)); }

std::optional<Reason> parse_reason(std::string_view text) {
  const auto* found = std::ranges::find(kReasons, text);
  if (found == kReasons.end()) return std::nullopt;
  return Reason(found - kReasons.begin());
}

std::unordered_map<Atom, SourceState> tally(Fleet fleet) {
  std::unordered_map<Atom, SourceState> sources;
  for (const FleetNode& at : fleet) count(*at.node, *at.report, sources);
  return sources;
}

std::vector<std::string> find_unused_rows(const Rule& rule, Fleet fleet) {
  if (!rule.table) return {};
  std::unordered_set<Atom> used;
  for (const FleetNode& at : fleet) {
    const Outcome* outcome = at.report->outcome(rule.source);
    if (outcome != nullptr && outcome->selected)
      used.insert(outcome->row.empty() ? at.name() : outcome->row);
  }
  std::vector<std::string> unused;
  for (const auto& [key, cells] : rule.table->rows) {
    if (!used.contains(key)) unused.push_back(key.str());
  }
  std::ranges::sort(unused);
  return unused;
}

std::vector<AbsentCondition> find_absent_conditions(const Rule& rule, Fleet fleet) {
  std::vector<AbsentCondition> absent;
  if (!rule.when) return absent;
  for (const ConditionTest& test : rule.when->conditions) {
    AbsentCondition found{test.type};
    const bool reported = std::ranges::any_of(fleet, [&](const FleetNode& at) {
      const Outcome* outcome = at.report->outcome(rule.source);
      if (outcome == nullptr || !outcome->selected) return false;
      for (const Condition& condition : at.node->conditions) {
        if (condition.type.view().size() == test.type.view().size() &&
            to_lower(condition.type) == to_lower(test.type))
          found.meant = condition.type;
      }
      return at.node->find_condition(test.type) != nullptr;
    });
    if (!reported) absent.push_back(found);
  }
  return absent;
}

RuleStatus status_of(const Atom& source, const Rule* rule, const SourceState& state,
                     std::span<const DaemonSet> daemon_sets, Time now) {
  const Tally& tally = state.tally;
  auto [reason, message] = judge(source, rule, state, daemon_sets, now);
  if (const std::vector<std::string> gaps = describe_gaps(tally); !gaps.empty())
    message += cat("; ", join(gaps, "; "));
  if (tally.inherited.count > 0) {
    message +=
        cat("; ", tally.inherited.describe(), " had this turn under ", tally.inherited.message,
            ", which did the same work; to go through them again, change rollout.round");
  }
  std::optional<RolloutProgress> progress;
  if (rule != nullptr && rule->rollout && !rule->dry_run && !rule->has_expired(now)) {
    const WindowState window = rule->window(now);
    progress = {tally.matched - std::min(tally.matched, tally.in_turn.size() + tally.waiting),
                tally.in_turn.size(), tally.waiting, window.open ? std::nullopt : window.until};
  }
  const std::size_t synced =
      reason == Reason::kDryRun ? tally.matched - tally.unmarked.count : tally.synced;
  return {tally.matched, synced, reason, std::move(message), progress, tally.blockers};
}

}  // namespace nodemark
