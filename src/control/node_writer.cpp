#include "control/node_writer.h"

#include <algorithm>

#include "base/metrics.h"
#include "kube/nodes.h"
#include "kube/patch.h"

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

// A write may be planned on an old view, or land late. Most are put right by the next one, but not
// those that end pods, let pods in, or take a place under the brake.
kube::Guard guard_for(const NodePlan& plan) {
  const auto is_grave = [](const Change& change) {
    const MarkKey& key = change.key;
    return key.kind == MarkKind::kCordon || key.evicts() ||
           (key.kind == MarkKind::kTaint && !change.to);
  };
  const bool grave = std::ranges::any_of(plan.changes, is_grave) ||
                     std::ranges::any_of(plan.ledger_after.progress, [](const auto& entry) {
                       return entry.second.phase != Phase::kNone;
                     });
  return grave ? kube::Guard::kGrounds : kube::Guard::kMarks;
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
                             const kube::CallOptions& terms) {
  const SteadyTime began = steady_now();
  std::string patch = kube::node_patch(before, plan.after, guard_for(plan));
  kube::Reply<Node> reply =
      co_await kube::patch_node(api, before.name, std::move(patch), false, terms);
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
    kube::Reply<Node> fresh = co_await kube::get_node(api, before.name, terms);
    if (!fresh) co_return WriteFailed{fresh.error()};
    if (fresh->version != before.version) co_return Overtaken{std::move(*fresh)};
  }
  co_return WriteFailed{reply.error()};
}

}  // namespace nodemark
