// Which part of a source's need may go ahead, and what must be asked of the fleet.
#pragma once

#include <optional>

#include "plan/needs.h"

namespace nodemark {

struct Consent {
  Need going, waiting;
  std::optional<DisruptionRequest> request;  // For `waiting`, unless the rule asks for no more.
  bool answered = true;                      // False while the fleet has not seen the request.
  bool claims = false;                       // See Grant::Verdict::kClaim.
  bool counts = false;                       // The node counts against the limits.
  bool begins_turn = false;
  bool exempt = false;  // No limit or NodeBudget binds the source here.
};

// One source on one node.
struct Party {
  Atom source;
  const Rule* rule = nullptr;    // Null for a release.
  const Match* match = nullptr;  // Null unless it is in force.

  const Disruption& disruption() const {
    static const Disruption kDefault;
    return rule != nullptr ? rule->disruption : kDefault;
  }
  // While a rule only lingers its marks stay, but nothing more is disrupted.
  bool lingers() const { return match != nullptr && match->trigger == Trigger::kLingering; }
  bool joining() const { return match != nullptr && match->joining; }
  bool gives_back() const { return match != nullptr && match->place == Place::kGivenBack; }
};

// `doomed` says whether the node is under an urgent notice.
Consent seek_consent(const Party& party, const Need& need, const Draft& start, bool doomed,
                     const PlanContext& context);

}  // namespace nodemark
