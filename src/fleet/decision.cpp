#include "fleet/decision.h"

#include "fleet/brake.h"
#include "fleet/pick.h"

namespace nodemark {
namespace {

void revise_picks(const FleetState& state, Decision& decision) {
  for (const Rule& rule : state.rules.rules()) {
    if (!rule.pick || rule.dry_run) continue;
    for (const auto& [node, member] : revise_pick(rule.source, *rule.pick, state.nodes)) {
      decision.grants.push_back({node->name, {.source = rule.source, .member = member}});
    }
  }
  decision.picks_only = !decision.grants.empty();
}

void remember_departures(Fleet fleet, FleetMemory& memory) {
  for (auto& [source, remembered] : memory) remembered.departures.clear();
  for (const FleetNode& at : fleet) {
    if (!at.is(Report::Standing::kDeparted)) continue;
    for (const auto& [source, since, displaced] : at.report->placements) {
      if (const auto found = memory.find(source); found != memory.end())
        found->second.departures.push_back(
            {at.name(), at.node->uid, whole_seconds(since), displaced});
    }
  }
}

}  // namespace

Decision decide(const FleetState& state) {
  Decision decision;
  revise_picks(state, decision);
  if (decision.picks_only) return decision;

  decision.sources = tally(state.nodes);
  for (const Rule& rule : state.rules.rules()) {
    Tally& counts = decision.sources[rule.source].tally;
    counts.known = true;
    if (rule.has_expired(state.now)) continue;
    counts.unused_rows = find_unused_rows(rule, state.nodes);
    if (counts.matched > 0) counts.absent_conditions = find_absent_conditions(rule, state.nodes);
  }
  apply_brake(state, decision);
  remember_departures(state.nodes, decision.memory);
  for (auto& [source, standing] : decision.sources) {
    const Rule* rule = state.rules.find(source);
    standing.status = status_of(source, rule, standing, state.daemon_sets, state.now);
    if (rule != nullptr && rule->expires > state.now)
      keep_earliest(decision.again_at, rule->expires);
    if (rule != nullptr) keep_earliest(decision.again_at, rule->window(state.now).until);
    if (rule != nullptr && standing.status.reason == RuleStatus::Reason::kSynced)
      decision.memory[source].was_synced = true;
  }
  return decision;
}

void take_grant(const NodeGrant& given, Grants& grants, DrainResults& results, Census& census) {
  const Grant& grant = given.grant;
  Grant& kept = make_entry(grants, grant.source);
  if (grant.member) {
    kept.member = grant.member;
    return;
  }
  kept.verdict = grant.verdict;
  kept.request = grant.request;
  kept.given = grant.given;
  kept.control_plane = grant.control_plane;
  if (!grant.consents()) return;
  // Should the node ask again, it will be because its pods have changed.
  if (const auto entry = census.find(given.node); entry != census.end())
    entry->second.report.reset();
  if (entry_of(&results, grant.source).occupied) make_entry(results, grant.source).occupied.reset();
}

}  // namespace nodemark
