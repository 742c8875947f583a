// Which nodes take the places under each limit.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "fleet/fleet.h"
#include "model/node_budget.h"
#include "plan/rule_set.h"

namespace nodemark {

// 10%, and at least 3.
std::size_t default_limit(std::size_t population);

// Why a node must wait although its rule is not held.
struct Wait {
  enum class Cause : std::uint8_t {
    kSharedDefault,
    kNoticeLimit,
    kBudget,
    kWindow,
    kControlPlane,
    kShrunkControlPlane,  // It had `limit` nodes. etcd may still count on the one that has gone.
    kOtherHolder,         // Another rollout has the node, or a person has.
    kNoTurns,             // The rule's limit is 0.
    kPaused,
    kUnreadableBudget,
    kUnreadablePods
  };
  Cause cause = Cause::kSharedDefault;
  Atom budget;
  std::size_t limit = 0;
  NodeSample taken;           // The nodes that have the places.
  std::set<Atom> holders;     // The sources that have them, where that is one question.
  std::string trouble;        // Why something is unreadable, or what is paused.
  NodeSample nodes;           // Those that wait.
  std::optional<Time> until;  // The next window opens then.
};

struct BudgetUse {
  std::size_t selected = 0, unavailable = 0, allowed = 0;
  bool operator==(const BudgetUse&) const = default;
};

class Occupancy {
 public:
  // Both must outlive it.
  Occupancy(const RuleSet& rules, const NodeBudgets& budgets);

  // Once for each node. It keeps no pointer to it, and nothing at all of one that is in service.
  void add(const FleetNode& at);
  // For a caller that adds only the nodes that matter.
  void set_cluster_size(std::size_t nodes) { nodes_ = nodes; }
  std::size_t cluster_size() const { return nodes_; }
  std::size_t control_plane_size() const { return control_plane_size_; }
  // The node counts for the source from now on.
  void take(const FleetNode& at, const Atom& source);

  // The nodes that count against the source's own limit.
  const std::set<Atom>& counted_by(const Atom& source) const;
  // Absent if every limit that is shared between sources has room for the request.
  std::optional<Wait> lack_of_room(const FleetNode& at, const DisruptionRequest& request) const;
  // For a turn: another node of the control plane that is down, deleted or being disrupted, if this
  // is one.
  std::optional<Wait> lack_of_quorum(const FleetNode& at, const DisruptionRequest& request) const;
  // By name.
  std::map<Atom, BudgetUse> budget_use() const;

 private:
  using Places = std::map<Atom, Atom>;  // For each node, a source that has it.
  struct Pool {
    std::size_t selected = 0;
    Places unavailable;
  };

  bool shares_default(const Atom& source) const;
  void make_unavailable(const FleetNode& at, const Atom& source);

  const RuleSet* rules_;
  const NodeBudgets* budgets_;
  std::size_t nodes_ = 0, control_plane_size_ = 0;
  std::unordered_map<Atom, std::set<Atom>> by_source_;
  Places shared_, notices_, control_plane_;
  std::vector<Pool> pools_;  // For each readable budget.
};

}  // namespace nodemark
