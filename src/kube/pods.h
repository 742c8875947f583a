// Finding and ending pods.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kube/api.h"
#include "kube/watch.h"
#include "model/workload.h"

namespace nodemark::kube {

// For more nodes than this, one pass over all the cluster's pods is cheaper than a list each.
inline constexpr std::size_t kMostNodeLists = 64;

Collection all_pods();
Collection pods_in(const Atom& ns);
// With no name, the pods that have no node yet.
Collection pods_on(const Atom& node);
// The pods that the DaemonSet's selector matches in its namespace.
Collection pods_of(const DaemonSet& daemon_set);
Collection all_daemon_sets();  // JSON.
Collection all_pod_budgets();  // JSON.

// The pods that `wanted` accepts; all of them if it is empty.
Task<Reply<std::vector<Pod>>> list_pods(Api& api, Collection pods,
                                        std::function<bool(const Pod&)> wanted = {});
// The same for the pods on these nodes, in no order. `wanted` may be shown other nodes' pods too.
Task<Reply<std::vector<Pod>>> list_pods_on(Api& api, const std::set<Atom>& nodes,
                                           const std::function<bool(const Pod&)>& wanted);
Task<Reply<Pod>> get_pod(Api& api, ObjectName id);
Task<Reply<std::vector<DaemonSet>>> list_daemon_sets(Api& api);
Task<Reply<std::vector<PodBudget>>> list_pod_budgets(Api& api);

// Both touch only the pod with this uid, and succeed if it is already gone.
// Asks the pod's budgets.
Task<Reply<>> evict_pod(Api& api, ObjectName id, Atom uid, std::optional<Duration> grace,
                        const CallOptions& options = kDefaultCallOptions);
// Asks no budget.
Task<Reply<>> delete_pod(Api& api, ObjectName id, Atom uid, std::optional<Duration> grace,
                         const CallOptions& options = kDefaultCallOptions);

// What the server said of the budget, if it is one that refused an eviction.
std::optional<std::string> budget_refusal(const Failure& failure);

}  // namespace nodemark::kube
