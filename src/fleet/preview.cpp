#include "fleet/preview.h"

#include <algorithm>

#include "base/text.h"
#include "fleet/rehearsal.h"
#include "plan/drain.h"
#include "plan/pod_budgets.h"
#include "plan/select.h"

namespace nodemark {
namespace {

// A plan shows what the turns will do, whenever they come. Absent if no rule has a window.
std::optional<RuleSet> with_windows_open(const RuleSet& rules, Time now) {
  const auto has_windows = [](const Rule& rule) {
    return rule.rollout && !rule.rollout->windows.empty();
  };
  if (std::ranges::none_of(rules.rules(), has_windows)) return std::nullopt;
  std::vector<Rule> opened(rules.rules().begin(), rules.rules().end());
  for (Rule& rule : opened) {
    const WindowState window = rule.window(now);
    const bool too_late = !window.open && rule.has_expired(window.until.value_or(now));
    if (rule.rollout && !too_late) rule.rollout->windows.clear();
  }
  return RuleSet(std::move(opened), rules.releases());
}

class Previewer {
 public:
  Previewer(const RuleSet& rules, const Cluster& cluster, Time now)
      : given_(rules),
        opened_(with_windows_open(rules, now)),
        rules_(opened_ ? *opened_ : rules),
        cluster_(cluster),
        now_(now),
        rehearsal_(rehearse(rules_, cluster, now)) {}

  Preview run() && {
    for (const auto& [source, turns] : rehearsal_.turns) {
      for (const std::vector<Atom>& together : turns)
        taking_turns_.insert(together.begin(), together.end());
    }
    for (auto& [name, node] : rehearsal_.nodes) add_node(node);
    name_budgets();
    for (const auto& [source, state] : rehearsal_.at_first) {
      if (!state.tally.known && rules_.releases().cover(source)) add_rule(source);
    }
    for (const Rule& rule : rules_.rules()) add_rule(rule.source);
    for (const auto& [name, node] : rehearsal_.nodes) {
      for (const Atom& source : node.dormant) out_.rules[source].dormant_on.push_back(node.start);
    }
    out_.unreadable = rehearsal_.at_first[Atom()].tally.found(Concern::Kind::kBlocked);
    out_.node_budgets = std::move(rehearsal_.decision.budgets);
    return std::move(out_);
  }

 private:
  // An eviction that asks budgets.
  struct Budgeted {
    std::size_t node, eviction;
    Atom source;
  };

  void add_rule(const Atom& source) {
    SourceState& state = rehearsal_.decision.sources[source];
    const Tally& first = rehearsal_.at_first[source].tally;
    if (state.tally.outstanding.count == 0) state.tally.outstanding = first.outstanding;
    out_.rules[source] = {status_of(source, rules_.find(source), state, cluster_.daemon_sets, now_),
                          first.placing, state.tally, rehearsal_.turns[source]};
    if (const Rule* rule = given_.find(source); rule != nullptr && !rule->window(now_).open)
      out_.rules[source].next_window = rule->window(now_).until;
  }

  // The source whose change ends the pod.
  static Atom cause_of(const Fate& fate, const RehearsedNode& node) {
    if (fate.cause == Fate::Cause::kDrain) return *node.drained_by.begin();
    for (const Change& change : node.changes) {
      if (fate.taint ? change.key == MarkKey::taint(fate.taint->key, Effect::kNoExecute)
                     : change.key.kind == MarkKind::kLabel)
        return change.source;
    }
    return node.passing_taints.empty() ? Atom() : node.passing_taints.front().source;
  }

  void add_pod(const Pod& pod, const RehearsedNode& node, const Threat& threat,
               NodePreview& shown) {
    const bool delete_local_data = std::ranges::any_of(node.drained_by, [&](const Atom& source) {
      return rules_.find(source)->disruption.delete_local_data;
    });
    const Node& end = node.end ? *node.end : *node.start;
    const std::optional<Fate> fate = fate_of(pod, threat, delete_local_data, cluster_.daemon_sets);
    if (fate) {
      shown.evictions.push_back({&pod, *fate});
      const Atom source = cause_of(*fate, node);
      const Rule* rule = rules_.find(source);
      const bool awaited = rule != nullptr && now_ < awaited_until(pod, rule->disruption);
      shown.evictions.back().awaited = awaited;
      if (!pod.mirror && !awaited && fate->after_seconds == 0 &&
          (rule == nullptr || !rule->disruption.ignore_budgets)) {
        budgeted_.push_back({out_.nodes.size(), shown.evictions.size() - 1, source});
      }
    } else if (pod.deleted_by) {
      return;
    } else if (pod.of_daemon_set() && threat.has_no_execute()) {
      shown.survivors.push_back(&pod);
    } else if (pod.is_workload() && threat.drain) {
      shown.obstacles.push_back(&pod);
    } else if (pod.is_workload() && !matches(pod.nodes, end) && matches(pod.nodes, *node.start)) {
      shown.misfits.push_back(&pod);
    }
    const bool barred = !admits(pod.tolerations, pod.nodes, end) &&
                        (fate || admits(pod.tolerations, pod.nodes, *node.start));
    if (barred && !node.held && is_replaceable(pod) && housed_.insert(pod.owner()).second &&
        !has_home(pod)) {
      out_.homeless.insert(pod.owner());
    }
  }

  bool has_home(const Pod& pod) {
    if (is_pinned(pod.nodes)) return false;
    const auto takes_it = [&](const RehearsedNode& node) {
      return admits(pod.tolerations, pod.nodes, node.end && !node.held ? *node.end : *node.start);
    };
    // Most workloads fit where the last one did.
    if (last_home_ != nullptr && takes_it(*last_home_)) return true;
    for (const auto& [name, node] : rehearsal_.nodes) {
      if (takes_it(node)) return (last_home_ = &node) != nullptr;
    }
    return false;
  }

  // Takes its changes away.
  void add_node(RehearsedNode& node) {
    NodePreview shown{node.start, node.held, taking_turns_.contains(node.start->name)};
    if (node.end) {
      Threat threat = threat_of(*node.start, *node.end, cluster_.daemon_sets);
      threat.drain = !node.drained_by.empty();
      for (const Change& change : node.passing_taints) {
        if (std::ranges::count(node.changes, change.key, &Change::key) == 0)
          threat.taints.push_back({change.key.name, change.to.value_or(Atom()), change.key.effect});
      }
      std::vector<const Pod*> pods = node.pods;
      std::ranges::sort(pods, {}, &Pod::id);
      for (const Pod* pod : pods) add_pod(*pod, node, threat, shown);
    }
    shown.changes = std::move(node.changes);
    if (!shown.changes.empty() || !shown.evictions.empty() || shown.takes_turn)
      out_.nodes.push_back(std::move(shown));
  }

  void name_budgets() {
    const PodBudgets budgets(cluster_.budgets);
    // The preview points into the cluster, and not into `budgets`.
    std::map<ObjectName, const PodBudget*> by_id;
    for (const PodBudget& budget : cluster_.budgets) by_id[budget.id] = &budget;
    std::map<const PodBudget*, std::vector<PodEviction*>> asked;
    for (const auto& [node, index, source] : budgeted_) {
      PodEviction& eviction = out_.nodes[node].evictions[index];
      const std::vector<const PodBudget*> own = budgets.asked_for(*eviction.pod);
      if (own.size() == 1) asked[by_id.at(own.front()->id)].push_back(&eviction);
      if (own.size() <= 1) continue;
      eviction.never = true;
      for (const PodBudget* budget : own) eviction.budgets.push_back(by_id.at(budget->id));
      rehearsal_.decision.sources[source]
          .tally.concerns.at(std::size_t(Concern::Kind::kBlocked))
          .add(eviction.pod->node,
               cat("pod ", to_string(eviction.pod->id), ": ", describe_overlap(own)));
    }
    for (const auto& [budget, evictions] : asked) {
      if (std::ssize(evictions) <= budget->allowed) continue;
      for (PodEviction* eviction : evictions) eviction->budgets.push_back(budget);
    }
  }

  const RuleSet& given_;
  const std::optional<RuleSet> opened_;
  const RuleSet& rules_;
  const Cluster& cluster_;
  const Time now_;
  Rehearsal rehearsal_;
  std::vector<Budgeted> budgeted_;
  std::set<Atom> taking_turns_;
  std::set<Owner> housed_;  // Those that a node has been sought for.
  const RehearsedNode* last_home_ = nullptr;
  Preview out_;
};

}  // namespace

Preview preview(const RuleSet& rules, const Cluster& cluster, Time now) {
  return Previewer(rules, cluster, now).run();
}

}  // namespace nodemark
