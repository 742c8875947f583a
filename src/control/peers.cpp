#include "control/peers.h"

#include <algorithm>

#include "base/text.h"
#include "kube/collection.h"
#include "kube/nodes.h"
#include "kube/protobuf.h"
#include "model/keys.h"
#include "plan/planner.h"
#include "plan/select.h"

namespace nodemark {
namespace {

bool is_limited_by_budget(const Node& node, const NodeBudgets& budgets) {
  return std::ranges::any_of(budgets.readable, [&](const NodeBudget& budget) {
    return budget.max_unavailable && matches(budget.nodes, node);
  });
}

// Of the notices that wait for a turn, that with the earliest date.
std::optional<Notice> first_in_line(const Node& node, Time now) {
  std::optional<Notice> first;
  for (const Notice& notice : read_notices(node).value_or(std::vector<Notice>())) {
    if (notice.at && notice.in_force(node, now) && (!first || notice.at < first->at))
      first = notice;
  }
  return first;
}

}  // namespace

bool depends_on_peers(const DisruptionRequest& request, const Node& own,
                      const NodeBudgets& budgets) {
  return request.may_disrupt() &&
         (is_notice_source(request.source) || is_limited_by_budget(own, budgets));
}

Task<kube::Reply<Peers>> read_peers(kube::Api& api, Node own, const RuleSet& rules,
                                    const NodeBudgets& budgets, Time now) {
  const Peers none{Occupancy(rules, budgets), Occupancy(rules, budgets)};
  Peers peers = none;
  const std::optional<Notice> ours = first_in_line(own, now);
  const std::function<void()> restart = [&] { peers = none; };
  const kube::ObjectHandler each = [&](std::string_view message) {
    return kube::decode_node(message).map([&](const Node& node) {
      if (node.name == own.name) return;
      const FleetNode at{&node, std::make_shared<const Report>(plan_node({}, node, {now}).report)};
      peers.taken.add(at);
      peers.taken_or_due.add(at);
      const MarkValue turn = node.labels.get(kNoticeTurnLabel);
      const std::optional<Notice> theirs =
          turn == "waiting" ? first_in_line(node, now) : std::nullopt;
      const bool is_ahead = theirs && (!ours || theirs->at < ours->at);
      if (is_ahead) peers.taken_or_due.take(at, theirs->source());
      if (is_ahead || turn == "true") peers.queue += cat(node.name, "=", *turn, " ");
    });
  };
  const bool whole = is_limited_by_budget(own, budgets);
  const kube::Collection all = kube::all_nodes(),
                         wanted = whole ? all : kube::all_nodes(kNoticeTurnLabel.str());
  const kube::Reply<std::string> listed = co_await kube::list(api, wanted, each, restart);
  if (!listed) co_return pass_on(listed);
  if (whole) co_return peers;
  const kube::Reply<kube::ListSummary> cluster = co_await kube::glance(api, all);
  if (!cluster) co_return pass_on(cluster);
  for (Occupancy* places : {&peers.taken, &peers.taken_or_due})
    places->set_cluster_size(std::max<std::size_t>(cluster->size, 1) - 1);
  co_return peers;
}

}  // namespace nodemark
