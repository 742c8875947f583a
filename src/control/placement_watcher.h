// Follows the owners of evicted pods: counts their pods before the first eviction, and tells when
// the evicted ones are placed, as plan/placement.h says.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "control/owner_pods.h"
#include "plan/placement.h"

namespace nodemark {

// It must outlive the event loop's run.
class PlacementWatcher {
 public:
  // A Node is known by its name and uid, since its pods are followed after it has been deleted.
  using NodeId = std::pair<Atom, Atom>;

  struct Handlers {
    std::function<void(const Atom& node, const Atom& source, std::vector<Displaced>)> counted;
    std::function<void(const NodeId&, const Placement&)> placed;
    std::function<void(const NodeId&)> concerns_changed;
    std::function<void(const kube::Failure&)> failed;
  };

  PlacementWatcher(kube::Api& api, Clock clock, Handlers handlers);

  // The node's tasks and placements from now on.
  void assign(const NodeId& node, const Report& report);
  // Asks for a call of `counted`, for the task of that source. Those in `stay` have no other node
  // to go to, so no one will wait for them.
  void count(const NodeId& node, const Atom& source, const std::set<Owner>& move,
             const std::set<Owner>& stay);
  // Adds the waits that have gone on for too long.
  void annotate(const NodeId& node, Report& report) const;

  bool idle() const { return nodes_.empty(); }

 private:
  struct Wait {
    Placement placement;
    CalmSince calm;
    std::string blocked;
    bool over = false;
  };
  struct Count {
    std::set<Owner> move, stay;
    bool told = false;
  };
  struct Followed {
    std::set<Owner> owners;        // Those that the ledger has on record.
    std::map<Atom, Wait> waits;    // By source.
    std::map<Atom, Count> counts;  // The same.
  };

  void wake();
  Task<> run();
  // Adds what is to be told, and says when to look again.
  std::optional<Time> look_at(const NodeId& id, Followed& node,
                              std::vector<std::function<void()>>& news);

  Clock clock_;
  Handlers handlers_;
  std::map<NodeId, Followed> nodes_;
  OwnerPods pods_;
  bool woken_ = false;
  Signal wake_;
};

}  // namespace nodemark
