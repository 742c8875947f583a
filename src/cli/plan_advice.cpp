// An autoscaler decides what to buy from a pool's declared taints. It cannot see those that a rule
// adds later.
#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "cli/plan_output.h"
#include "plan/select.h"

namespace nodemark::cli {
namespace {

constexpr std::string_view kKarpenterLabels[] = {"karpenter.sh/nodepool",
                                                 "karpenter.sh/provisioner-name"};
constexpr std::string_view kGroupKeys[] = {
    "eks.amazonaws.com/nodegroup",   "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool",
    "kops.k8s.io/instancegroup",     "doks.digitalocean.com/node-pool",
    "cluster.x-k8s.io/owner-name"};

struct Pool {
  bool karpenter = false;
  Atom name;  // Empty if the node shows only that the cluster autoscaler has seen it.
  bool operator<(const Pool& other) const {
    return std::tie(karpenter, name) < std::tie(other.karpenter, other.name);
  }
};

struct Undeclared {
  std::set<std::string> taints, startup_taints;
};

std::optional<Pool> pool_of(const Node& node) {
  for (const std::string_view key : kKarpenterLabels) {
    if (const auto name = node.labels.get(key)) return Pool{true, *name};
  }
  for (const std::string_view key : kGroupKeys) {
    if (const auto name = node.labels.get(key)) return Pool{false, *name};
    if (const auto name = node.annotations.get(key)) return Pool{false, *name};
  }
  const auto of_autoscaler = [](const auto& entry) {
    return entry.first.view().find("cluster-autoscaler") != std::string_view::npos;
  };
  const auto by_autoscaler = [](const Taint& taint) {
    return taint.key.view().ends_with("ClusterAutoscaler");
  };
  const bool seen = std::ranges::any_of(node.annotations, of_autoscaler) ||
                    std::ranges::any_of(node.labels, of_autoscaler) ||
                    std::ranges::any_of(node.taints, by_autoscaler);
  return seen ? std::optional(Pool()) : std::nullopt;
}

// Whether the pool's next node will get the change too, and repel pods by it.
bool repels_from_birth(const Change& change, const Rule* rule) {
  if (change.key.kind != MarkKind::kTaint || !change.to) return false;
  if (change.key.effect == Effect::kPreferNoSchedule) return false;
  return rule != nullptr && !rule->when && !rule->pick &&
         !(rule->gate && rule->gate->key == change.key.name);
}

void advise(const Pool& pool, const Undeclared& missing, std::vector<std::string>& lines) {
  const std::string subject =
      pool.karpenter ? cat("Karpenter NodePool ", pool.name, " must also declare ")
                     : cat("if the cluster autoscaler scales ",
                           pool.name.empty() ? "these nodes' group" : cat("node group ", pool.name),
                           ", it must also declare ");
  if (!missing.taints.empty()) {
    lines.push_back(cat(subject, join(missing.taints, ", "),
                        pool.karpenter ? " in spec.template.spec.taints" : " in its node template",
                        ", or nodes will be bought for pods that cannot land on them"));
  }
  if (!missing.startup_taints.empty()) {
    lines.push_back(cat(subject, join(missing.startup_taints, ", "),
                        pool.karpenter ? " in spec.template.spec.startupTaints"
                                       : " to the autoscaler, with --startup-taint",
                        ", or more nodes will be bought while the gate is closed"));
  }
}

}  // namespace

std::vector<std::string> autoscaler_advice(const Preview& preview, const RuleSet& rules,
                                           const Cluster& cluster) {
  std::map<Pool, Undeclared> pools;
  for (const NodePreview& node : preview.nodes) {
    const std::optional<Pool> pool = pool_of(*node.node);
    for (const Change& change : node.changes) {
      if (!pool || !repels_from_birth(change, rules.find(change.source))) continue;
      const Taint taint{change.key.name, change.to.value_or(""), change.key.effect};
      pools[*pool].taints.insert(to_string(taint));
    }
  }
  // A new gate changes no node that exists, but it will meet the next one of each pool.
  for (const Rule& rule : rules.rules()) {
    if (!rule.gate || rule.dry_run) continue;
    const std::string taint = to_string(Taint{rule.gate->key, rule.gate->value});
    for (const Node& node : cluster.nodes) {
      const auto pool = matches(rule.nodes, node) ? pool_of(node) : std::nullopt;
      if (pool) pools[*pool].startup_taints.insert(taint);
    }
  }
  std::vector<std::string> lines;
  for (const auto& [pool, missing] : pools) advise(pool, missing, lines);
  return lines;
}

}  // namespace nodemark::cli
