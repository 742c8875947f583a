// The last part of staging. Once it is known what may land, each source's disruption moves on: its
// phase, its tasks for the evictor, and the marks that nodemark adds for its own purposes.
#pragma once

#include <span>

#include "plan/consent.h"
#include "plan/stage.h"

namespace nodemark {

// What becomes of one source's need in this write.
struct Course {
  Party party;
  Consent consent;
  Need deferred;                // It has consent, and waits for evictions.
  std::optional<Concern> stop;  // The pause, or the closed window, that stops those evictions.
};

// Takes the requests out of `courses`.
void advance(std::span<Course> courses, const RuleSet& rules, const Draft& start, bool doomed,
             const PlanContext& context, Staged& staged);

}  // namespace nodemark
