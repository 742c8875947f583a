#include "plan/report.h"

#include <algorithm>

namespace nodemark {

const Outcome* Report::outcome(const Atom& source) const {
  const auto found = std::ranges::lower_bound(outcomes, source, {}, &Outcome::source);
  return found != outcomes.end() && found->source == source ? &*found : nullptr;
}

}  // namespace nodemark
