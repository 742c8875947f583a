#include "plan/rivals.h"

namespace nodemark {

bool RivalDetector::must_yield(const Node& before, const NodePlan& written) {
  constexpr int kMostRewrites = 4;
  const LedgerText found = LedgerText::of(before), ours = LedgerText::of(written.after);
  Written& last = by_node_[before.uid];
  const bool again = last.times > 0 && last.ledger == ours && found != ours;
  last = {ours, again ? last.times + 1 : 1};
  return again && (ours < found || last.times > kMostRewrites);
}

}  // namespace nodemark
