#include "plan/report.h"

#include <algorithm>

namespace nodemark {

const Outcome* Report::outcome(const Atom& source) const {
  const auto found = std::ranges::lower_bound(outcomes, source, {}, &Outcome::source);
  return found != outcomes.end() && found->source == source ? &*found : nullptr;
}

void drop_spent(const Report& report, Grants& grants, DrainResults& results) {
  const auto is_spent = [&](const auto& entry) {
    const Outcome* outcome = report.outcome(entry.source);
    return outcome == nullptr || !outcome->outstanding;
  };
  std::erase_if(grants, is_spent);
  // Consent to a turn is good for one.
  for (Grant& grant : grants) {
    if (grant.request && grant.request->needs_turn && report.outcome(grant.source)->in_turn)
      grant = {.source = grant.source, .member = grant.member};
  }
  if (grants.empty()) grants = Grants();
  // The end of a notice's last task is recorded nowhere, so it is remembered while the notice
  // lasts.
  std::erase_if(results, [&](const DrainResult& result) {
    const Outcome* outcome = report.outcome(result.source);
    return is_spent(result) &&
           !(outcome != nullptr && outcome->in_force && is_notice_source(result.source));
  });
}

std::optional<Report> departure_report(const Report& last, Time now) {
  Report left{.placements = last.placements,
              .former_labels = last.former_labels,
              .standing = Report::Standing::kDeparted};
  for (const DrainTask& task : last.tasks) {
    if (task.displaced && !task.displaced->empty())
      left.placements.push_back({task.source, now, *task.displaced});
  }
  for (const Outcome& outcome : last.outcomes) {
    if (std::ranges::count(left.placements, outcome.source, &Placement::source) == 0) continue;
    left.outcomes.push_back({.source = outcome.source,
                             .known = outcome.known,
                             .picked = outcome.picked,
                             .counted = true,
                             .in_turn = outcome.in_turn,
                             .phase = Phase::kPlacing});
  }
  if (left.outcomes.empty()) return std::nullopt;
  return left;
}

}  // namespace nodemark
