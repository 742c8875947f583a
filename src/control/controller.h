// The reconciler and the coordinator for every node, fed by the cluster's rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "control/coordinator.h"
#include "control/probes.h"
#include "control/rules/rule_cache.h"
#include "control/rules/status_writer.h"
#include "kube/lease.h"

namespace nodemark {

struct ControllerOptions {
  bool leader_elect = false;
  std::vector<std::string> nodelabeler_namespaces;
  bool dry_run = false;  // Writes no node and no status, and stands in no election.
};

// It must outlive the event loop's run.
class Controller {
 public:
  Controller(kube::Api& api, ControllerOptions options);

  Reconciler& reconciler() { return reconciler_; }
  kube::EventRecorder& events() { return events_; }
  Probes& probes() { return probes_; }
  // Null until the rules and the DaemonSets have been read. A replica that does not lead has them
  // too.
  const RuleSet* rules() const {
    return rule_cache_.loaded() && reconciler_.knows_daemon_sets() ? &reconciler_.rules() : nullptr;
  }

  // Stops writing and hands over to another replica.
  Task<> stop();

 private:
  void follow_statuses();
  void change_role(bool leading);
  Task<> catch_up(int term);

  kube::EventRecorder events_;
  Reconciler reconciler_;
  Coordinator coordinator_;
  RuleCache rule_cache_;
  StatusWriter status_writer_;
  Probes probes_;
  std::optional<kube::Election> election_, presence_;
  int term_ = 0;              // Counts the changes of role.
  bool has_decided_ = false;  // In this term.
  bool caught_up_ = false, stopping_ = false;
};

}  // namespace nodemark
