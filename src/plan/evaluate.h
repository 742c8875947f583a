// One evaluation of the rules on one node: which are in force, and what they claim.
#pragma once

#include "plan/want.h"

namespace nodemark {

// The rules read `before`, which is `start` with whatever earlier evaluations have settled.
Wanted evaluate_rules(const RuleSet& rules, const Draft& start, const Draft& before,
                      const PlanContext& context, const Restraints& restraints);

}  // namespace nodemark
