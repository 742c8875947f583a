// Runs the reconciler until it has nothing left to do, for the commands that end by themselves.
#pragma once

#include <functional>
#include <map>

#include "control/coordinator.h"
#include "fleet/status.h"

namespace nodemark {

struct PassState {
  std::size_t nodes = 0;
  std::size_t nodes_left = 0, pods_left = 0;
  std::map<Atom, RuleStatus> statuses;  // Of each rule, and each release that is unfinished.
  bool timed_out = false;

  // A conflict is an answer too: the loser has nothing more to do.
  bool finished() const;
};

// The nodes by name, once the reconciler has listed them.
Task<kube::Reply<std::vector<Node>>> await_nodes(Reconciler& reconciler);

// Also ends if `may_write` turns false. Fails at once if the nodes cannot be listed or a permission
// is missing. The reconciler writes nothing more afterwards.
Task<kube::Reply<PassState>> run_one_pass(Reconciler& reconciler, Coordinator& coordinator,
                                          Duration timeout,
                                          const std::function<void(const PassState&)>& progress);

}  // namespace nodemark
