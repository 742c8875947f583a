#include "formats/export.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "formats/export_selector.h"
#include "formats/rule_parts.h"
#include "formats/write_rule.h"
#include "model/keys.h"
#include "model/ledger.h"

namespace nodemark {
namespace {

using Mark = std::pair<MarkKey, Atom>;

// They describe one machine or one moment, and would do harm on another.
constexpr const char* kPassingTaints[] = {"*ByClusterAutoscaler",
                                          "*OfClusterAutoscaler",
                                          "karpenter.sh/*",
                                          "nodemark.io/*",
                                          "aws-node-termination-handler/*",
                                          "*not-ready*",
                                          "*[nN]otReady*",
                                          "*unready*",
                                          "*uninitialized*",
                                          "*startup*"};
constexpr const char* kMachineAnnotations[] = {"*alpha.kubernetes.io/*",
                                               "*volume*.kubernetes.io/*",
                                               "kubectl.kubernetes.io/*",
                                               "karpenter.*/*-hash*",
                                               "k3s.io/*",
                                               "rke2.io/*",
                                               "*.cattle.io/*",
                                               "*projectcalico.org/*",
                                               "flannel.*/*",
                                               "*cilium*",
                                               "k8s.ovn.org/*"};
// A cloud, an autoscaler or an installer gives each new node its own value of these.
constexpr const char* kProvidersKeys[] = {"karpenter.*/*",
                                          "*cluster-autoscaler*/*",
                                          "*cluster.x-k8s.io/*",
                                          "*.amazonaws.com/*",
                                          "*.aws/*",
                                          "*.aws.com/*",
                                          "*eksctl.io/*",
                                          "k8s.io/*",
                                          "cloud.google.com/*",
                                          "*.googleapis.com/*",
                                          "*.gke.io/*",
                                          "*.azure.com/*",
                                          "agentpool",
                                          "storageprofile",
                                          "storagetier",
                                          "kops.k8s.io/*",
                                          "*.digitalocean.com/*",
                                          "*.linode.com/*",
                                          "*.hetzner.cloud/*",
                                          "*.oraclecloud.com/*",
                                          "*.scaleway.com/*",
                                          "ibm-cloud.kubernetes.io/*",
                                          "*.openshift.io/*",
                                          "*.alibabacloud.com/*",
                                          "spotinst.io/*",
                                          "minikube.k8s.io/*",
                                          "topology.*.csi.*/*",
                                          "node-role.kubernetes.io/control-plane",
                                          "node-role.kubernetes.io/master"};
// These describe the hardware, and something on the node finds them out.
constexpr const char* kDiscoveredLabels[] = {"*feature.node.kubernetes.io/*", "nvidia.com/*",
                                             "node.kubernetes.io/lifecycle",
                                             "beta.kubernetes.io/*"};
// Such as karpenter.sh/nodepool, eks.amazonaws.com/nodegroup and cloud.google.com/gke-nodepool.
constexpr const char* kPoolLabels[] = {"*pool", "*pool-name", "*group", "*group-name"};

template <typename Globs>
bool matches_any(const Globs& globs, const Atom& key) {
  return std::ranges::any_of(globs, [text = key.str()](const std::string& glob) {
    return fnmatch(glob.c_str(), text.c_str(), 0) == 0;
  });
}

bool is_managed(const MarkKey& key) {
  return !check_writable(key.kind, key.name) || matches_any(kProvidersKeys, key.name) ||
         (key.kind == MarkKind::kLabel &&
          (matches_any(kDiscoveredLabels, key.name) || key.name == kNoticeTurnLabel)) ||
         (key.kind == MarkKind::kTaint && matches_any(kPassingTaints, key.name)) ||
         (key.kind == MarkKind::kAnnotation && matches_any(kMachineAnnotations, key.name));
}

std::vector<Mark> marks_of(const Node& node) {
  std::vector<Mark> marks;
  for (const auto& [key, value] : node.labels) marks.emplace_back(MarkKey::label(key), value);
  for (const Taint& taint : node.taints) {
    marks.emplace_back(MarkKey::taint(taint.key, taint.effect), taint.value);
  }
  for (const auto& [key, value] : node.annotations) {
    marks.emplace_back(MarkKey::annotation(key), value);
  }
  return marks;
}

// A mark from `apply` or an agent is worth a rule; one that a stored rule or a passing state holds
// is not.
bool is_held(const Holding* holding) {
  if (holding == nullptr) return false;
  const SourceKind kind = kind_of(holding->winner().source);
  return holding->winner().role != Claim::Role::kMark ||
         (kind != SourceKind::kFile && kind != SourceKind::kAgent);
}

class Exporter {
 public:
  Exporter(std::span<const Node> nodes, const ExportOptions& options)
      : nodes_(nodes), options_(options) {}

  Export run() && {
    std::map<Members, std::vector<Mark>> groups;
    for (auto& [mark, members] : gather()) groups[std::move(members)].push_back(mark);
    const std::vector<Atom> labels = selecting_labels();
    for (const auto& [members, marks] : groups) {
      const NodeSelector selector = select(members, marks, labels);
      for (std::size_t first = 0; first < marks.size(); first += kMostEntries) {
        emit(selector,
             std::span(marks).subspan(first, std::min(kMostEntries, marks.size() - first)));
      }
    }
    for (const std::string& label : options_.by) {
      if (!wanted_.contains(MarkKey::label(label)))
        out_.warnings.push_back(cat("--by: no node has the label ", quote(label)));
    }
    for (const std::string& glob : options_.globs) {
      const auto fits = [&](const auto& entry) {
        return matches_any(std::span(&glob, 1), entry.first.name);
      };
      if (std::ranges::none_of(wanted_, fits))
        out_.warnings.push_back(cat("--keys: no node has a key like ", quote(glob)));
    }
    warn(managed_, "Kubernetes, a cloud or an autoscaler manages");
    warn(held_, "a rule already holds");
    if (!held_.empty()) out_.warnings.back() += "; keep that rule beside these";
    if (!by_name_.empty()) {
      out_.warnings.push_back(cat(some_of(by_name_), ": no pool label tells these nodes from the ",
                                  "others, so they are selected by name, and a replacement with ",
                                  "another name gets nothing; give --by LABEL, or edit `nodes`"));
    }
    return std::move(out_);
  }

 private:
  bool is_wanted(const MarkKey& key) {
    if (!matches_any(options_.globs, key.name)) return false;
    if (is_managed(key)) managed_.insert(describe(key));
    // A rule cannot own what it selects by.
    const bool selects = options_.own && key.kind == MarkKind::kLabel &&
                         std::ranges::count(options_.by, key.name.view()) > 0;
    return !is_managed(key) && !selects;
  }

  std::map<Mark, Members> gather() {
    std::map<Mark, Members> holders;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const Result<Ledger> ledger = read_ledger(nodes_[i]);
      for (const Mark& mark : marks_of(nodes_[i])) {
        const auto [wanted, is_new] = wanted_.try_emplace(mark.first);
        if (is_new) wanted->second = is_wanted(mark.first);
        if (!wanted->second) continue;
        if (ledger && is_held(ledger->find(mark.first))) {
          held_.insert(describe(mark.first));
        } else {
          holders[mark].push_back(i);
        }
      }
    }
    return holders;
  }

  // A label that is itself exported is not one that a replacement will bring.
  std::vector<Atom> selecting_labels() const {
    if (!options_.by.empty()) return {options_.by.begin(), options_.by.end()};
    std::set<Atom> keys;
    for (const Node& node : nodes_) {
      for (const auto& [key, value] : node.labels) keys.insert(key);
    }
    std::erase_if(keys, [&](const Atom& key) {
      return !matches_any(kPoolLabels, key) || wanted_.at(MarkKey::label(key));
    });
    return {keys.begin(), keys.end()};
  }

  NodeSelector select(const Members& members, std::span<const Mark> marks,
                      std::span<const Atom> labels) {
    // A taint that every pool has today should not surprise tomorrow's.
    const auto is_taint = [](const Mark& mark) { return mark.first.kind == MarkKind::kTaint; };
    auto [selector, named, excepted] = select_members(
        nodes_, members, labels, options_.by.empty() && std::ranges::none_of(marks, is_taint));
    if (named.size() == nodes_.size() && named.size() > 1 && std::ranges::none_of(marks, is_taint))
      return {};
    const std::string mark = describe(marks.front().first);
    if (!named.empty() && std::ranges::count(by_name_, mark) == 0) by_name_.push_back(mark);
    if (!excepted.empty())
      out_.warnings.push_back(
          cat(mark, ": its rule leaves out ", some_of(excepted),
              " by name, since they lack it; a replacement with another name gets it"));
    return std::move(selector);
  }

  void emit(const NodeSelector& selector, std::span<const Mark> marks) {
    Rule rule{.nodes = selector, .owns = options_.own};
    std::string identity;
    for (const auto& [key, value] : marks) {
      rule.marks.push_back({MarkSpec::Action::kSet, key.kind, Template::literal(key.name),
                            Template::literal(value), key.effect});
      if (key.evicts())
        out_.warnings.push_back(cat(describe(key),
                                    ": its rule keeps it on for good, on new nodes too; "
                                    "delete the rule if something else is to take it off"));
      identity += cat(describe(key), "=", value, "\n");
    }
    const auto& [key, value] = marks.front();
    const std::string name =
        make_object_name(cat(split(key.name, '/').back(), "-", value), identity);
    out_.objects.emplace_back(write_node_rule(name, rule));
  }

  void warn(const std::set<std::string>& keys, std::string_view why) {
    const std::vector<std::string> listed(keys.begin(), keys.end());
    if (!keys.empty()) out_.warnings.push_back(cat("left out what ", why, ": ", some_of(listed)));
  }

  std::span<const Node> nodes_;
  const ExportOptions& options_;
  std::map<MarkKey, bool> wanted_;
  std::set<std::string> managed_, held_;
  std::vector<std::string> by_name_;
  Export out_;
};

}  // namespace

Export export_marks(std::span<const Node> nodes, const ExportOptions& options) {
  return Exporter(nodes, options).run();
}

}  // namespace nodemark
