#include "control/node_writer.h"

#include "base/metrics.h"
#include "kube/nodes.h"

namespace nodemark {
namespace {

metrics::Counter writes("nodemark_node_writes_total",
                        "Patches of nodes, by result: ok, stale, refused or failed.");
metrics::Histogram write_seconds("nodemark_node_write_duration_seconds",
                                 "How long the API server takes to answer a patch.",
                                 {0.005, 0.025, 0.1, 0.5, 2.5, 10});

bool is_refusal(const kube::Failure& failure) {
  return !kube::is_stale(failure) &&
         (failure.code == 400 || failure.code == 403 || failure.code == 413 || failure.code == 422);
}

Task<WriteResult> find_refused_marks(kube::Api& api, const Node& before, const NodePlan& plan,
                                     kube::Failure whole) {
  MarksRefused found;
  for (const Change& change : plan.changes) {
    Node alone = before;
    set_mark(alone, change.key, change.to);
    const std::string patch = kube::node_patch(before, alone);
    const kube::Reply<Node> tried = co_await kube::patch_node(api, before.name, patch, true);
    if (!tried && is_refusal(tried.error())) found.refusals.emplace_back(change, tried.error());
  }
  if (found.refusals.empty() || found.refusals.size() == plan.changes.size()) {
    co_return WriteFailed{std::move(whole), true};
  }
  co_return found;
}

}  // namespace

Task<WriteResult> write_node(kube::Api& api, const Node& before, const NodePlan& plan,
                             kube::Guard guard, const kube::CallOptions& options) {
  const SteadyTime began = steady_now();
  std::string patch = kube::node_patch(before, plan.after, guard);
  kube::Reply<Node> reply =
      co_await kube::patch_node(api, before.name, std::move(patch), false, options);
  if (!reply && reply.error().withdrawn) co_return WriteFailed{reply.error()};
  write_seconds.observe(to_seconds(steady_now() - began));
  if (reply) {
    writes.add({{"result", "ok"}});
    co_return Written{std::move(*reply)};
  }
  if (is_refusal(reply.error())) {
    writes.add({{"result", "refused"}});
    co_return co_await find_refused_marks(api, before, plan, reply.error());
  }
  const bool stale = kube::is_stale(reply.error());
  writes.add({{"result", stale ? "stale" : "failed"}});
  if (stale) {
    kube::Reply<Node> fresh = co_await kube::get_node(api, before.name, options);
    if (!fresh) co_return WriteFailed{fresh.error()};
    if (fresh->version != before.version) co_return Overtaken{std::move(*fresh)};
  }
  co_return WriteFailed{reply.error()};
}

}  // namespace nodemark
