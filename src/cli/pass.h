// One pass of the reconciler, as `apply` and `release` show it.
#pragma once

#include "control/one_pass.h"

namespace nodemark::cli {

// Prints what is not done, and returns the exit status.
int report_unfinished(const PassState& state);

// It begins to read the cluster at once, and writes nothing before `run`.
class Pass {
 public:
  Pass(kube::Api& api, ReconcilerOptions options);

  // For a caller whose rules depend on the nodes, so that they are listed only once.
  Task<kube::Reply<std::vector<Node>>> nodes() { return await_nodes(reconciler_); }
  // Runs the rules over every node, with a progress bar on a terminal and a summary at the end.
  Task<int> run(RuleSet rules, Duration timeout);

 private:
  kube::EventRecorder events_;
  Reconciler reconciler_;
  Coordinator coordinator_;
};

}  // namespace nodemark::cli
