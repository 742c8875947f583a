#include "fleet/worst_case.h"

#include "base/text.h"
#include "fleet/turns.h"
#include "model/keys.h"
#include "plan/expand.h"
#include "plan/planner.h"
#include "plan/select.h"

namespace nodemark {
namespace {

constexpr std::array<std::string_view, 3> kKinds{"condition", "taint", "notice"};

// By source, with the labels that the rules would give the nodes.
std::map<Atom, std::vector<Node*>> selected_nodes(const RuleSet& rules, std::vector<Node>& nodes) {
  std::map<Atom, std::vector<Node*>> selected;
  for (Node& node : nodes) {
    const NodePlan plan = plan_node(rules, node, {.mode = PlanContext::Mode::kEndState});
    for (const Outcome& outcome : plan.report.outcomes) {
      if (outcome.selected) selected[outcome.source].push_back(&node);
    }
  }
  return selected;
}

struct Reach {
  std::size_t pods = 0;
  bool taints = false, disrupts = false;
  std::vector<Concern> concerns;
  std::set<const Rule*> followers;  // Those that its marks would bring into force.
};

void add_followers(const RuleSet& rules, const Node& before, const Node& after, Reach& reach) {
  const auto is_new_cause = [&](const TaintTest& test) {
    return std::ranges::count(after.taints, test.key, &Taint::key) >
               std::ranges::count(before.taints, test.key, &Taint::key) ||
           (test.key == kUnschedulableTaint && after.unschedulable && !before.unschedulable);
  };
  for (const Rule* other : rules.candidates(after, {})) {
    if (other->dry_run || !matches(other->nodes, after)) continue;
    if (!matches(other->nodes, before) ||
        (other->when && std::ranges::any_of(other->when->taints, is_new_cause)))
      reach.followers.insert(other);
  }
}

Reach reach_of(const Rule& rule, const RuleSet& rules, const RulePreview& planned,
               const Cluster& cluster) {
  Reach reach{.disrupts = rule.cordon};
  std::unordered_map<Atom, Threat> threats;
  for (const Node* node : planned.dormant_on) {
    Node after = *node;
    bool is_read = false;
    Expansion expansion = expand_marks(rule, *node);
    std::ranges::move(expansion.concerns, std::back_inserter(reach.concerns));
    for (const Wish& wish : expansion.wishes) {
      set_mark(after, wish.key, wish.value);
      is_read = is_read || rules.reads(wish.key);
    }
    if (is_read) add_followers(rules, *node, after, reach);
    Threat& threat = threats[node->name] = threat_of(*node, after, cluster.daemon_sets);
    threat.drain = rule.drain;
    reach.taints = reach.taints || !threat.taints.empty();
    reach.disrupts = reach.disrupts || threat.may_end_pods();
  }
  for (const Pod& pod : cluster.pods) {
    const auto threat = threats.find(pod.node);
    reach.pods +=
        threat != threats.end() && disrupts(threat->second, pod, cluster.daemon_sets) ? 1 : 0;
  }
  reach.disrupts = reach.disrupts || (reach.taints && rule.when && !rule.when->conditions.empty());
  return reach;
}

const char* action_of(const Rule& rule, const Reach& reach) {
  if (rule.rollout && rule.rollout->reboots) return "drain and reboot";
  if (rule.cordon) return rule.drain ? "drain" : "cordon";
  return reach.taints ? "taint" : "mark";
}

std::string describe_budgets(const Disruption& disruption) {
  if (disruption.ignore_budgets) return ", past their PodDisruptionBudgets (ignoreBudgets)";
  if (disruption.force_after)
    return cat(", past their PodDisruptionBudgets after ", format_duration(*disruption.force_after),
               " (forceAfter)");
  return ", within their PodDisruptionBudgets";
}

std::string describe_limit(const Rule& rule, std::size_t selected) {
  if (rule.rollout) return cat(", ", turns_at_once(rule, selected), " at a time");
  const std::optional<Amount>& own = rule.disruption.max_nodes;
  const std::size_t limit = own         ? own->of(selected)
                            : rule.pick ? selected
                                        : default_limit(selected);
  if (limit >= selected) return ", all at once";
  const bool passes = rule.when && !rule.when->notices.empty();
  return cat(", but the brake holds it once more than ", count_of(limit, "node"),
             " would be disrupted", passes ? ", those under an urgent notice aside" : "");
}

std::string first_cause(const When& when) {
  if (!when.conditions.empty()) return cat("condition=", when.conditions.front().type);
  if (!when.taints.empty()) return cat("taint=", when.taints.front().key);
  return cat("notice=", when.notices.empty() ? "" : to_string(when.notices.front()));
}

}  // namespace

std::optional<WorstCase> find_worst_case(const Rule& rule, const RuleSet& rules,
                                         const RulePreview& planned, const Cluster& cluster) {
  const std::size_t dormant = planned.dormant_on.size(), matched = planned.tally.matched;
  if (!rule.when || rule.dry_run || dormant == 0 ||
      planned.status.reason == RuleStatus::Reason::kExpired)
    return std::nullopt;
  const Reach reach = reach_of(rule, rules, planned, cluster);
  std::string text =
      cat(dormant < matched ? cat("only ", matched - dormant, " of its nodes trigger it now")
                            : "nothing triggers it now",
          ". At worst it would ", action_of(rule, reach), " ",
          rule.pick ? cat(std::min(rule.pick->count.of(matched), dormant), " of ") : "",
          count_of(dormant, dormant < matched ? "more node" : "node"));
  if (reach.pods > 0)
    text += cat(" and end ", count_of(reach.pods, "pod"), describe_budgets(rule.disruption));
  if (reach.disrupts) text += describe_limit(rule, matched);
  std::vector<std::string> followers;
  for (const Rule* other : reach.followers) {
    const bool taints = std::ranges::count(other->marks, MarkKind::kTaint, &MarkSpec::kind) > 0;
    if (other != &rule)
      followers.push_back(
          cat(other->source, " would ", action_of(*other, {.taints = taints}), " them"));
  }
  if (!followers.empty()) text += cat(". Through its marks, ", some_of(followers));
  WorstCase worst{cat(text, ". To see that, add --assume ", first_cause(*rule.when))};
  if (!reach.concerns.empty()) worst.flaw = reach.concerns.front().message;
  return worst;
}

Result<Assumption> Assumption::parse(std::string_view text) {
  const std::size_t equals = std::min(text.find('='), text.size());
  const auto* kind = std::ranges::find(kKinds, text.substr(0, equals));
  if (kind == kKinds.end() || equals + 1 >= text.size())
    return fail(cat(quote(text), " is not condition=TYPE, taint=KEY or notice=KIND"));
  const Assumption read{Kind(kind - kKinds.begin()), text.substr(equals + 1)};
  if (read.kind != Kind::kNotice) return read;
  return parse_notice_kind(read.name).map([](NoticeKind notice) {
    return Assumption{Kind::kNotice, to_string(notice)};
  });
}

Result<> assume(const Assumption& assumption, const RuleSet& rules, std::vector<Node>& nodes,
                Time now) {
  std::map<Atom, std::vector<Node*>> selected = selected_nodes(rules, nodes);
  std::set<std::string_view> tested;
  for (const Rule& rule : rules.rules()) {
    if (!rule.when) continue;
    const auto make_so = [&](Assumption::Kind kind, std::string_view name, const auto& change) {
      if (kind != assumption.kind) return;
      tested.insert(name);
      if (assumption.name != name) return;
      for (Node* node : selected[rule.source]) change(*node);
    };
    for (const ConditionTest& test : rule.when->conditions) {
      make_so(Assumption::Kind::kCondition, test.type, [&](Node& node) {
        std::erase_if(node.conditions, [&](const Condition& old) { return old.type == test.type; });
        node.conditions.push_back({test.type, test.status, Time(1s)});
      });
    }
    for (const TaintTest& test : rule.when->taints) {
      make_so(Assumption::Kind::kTaint, test.key, [&](Node& node) {
        set_mark(node, MarkKey::taint(test.key, test.effect.value_or(Effect::kPreferNoSchedule)),
                 test.value.value_or(Atom()));
        node.unschedulable = node.unschedulable || test.key == kUnschedulableTaint;
      });
    }
    for (const NoticeKind kind : rule.when->notices) {
      const Notice notice{.receiver = Receiver::kAgent,
                          .id = "assumed",
                          .kind = kind,
                          .issued = now - 1s,
                          .from = now - 1s};
      make_so(Assumption::Kind::kNotice, to_string(kind), [&](Node& node) {
        node.annotations.set(kNoticesAnnotation, encode_notices({notice}));
      });
    }
  }
  if (tested.contains(assumption.name)) return {};
  const std::vector<std::string_view> names(tested.begin(), tested.end());
  return fail(cat("no rule's `when` has the ", kKinds.at(std::size_t(assumption.kind)), " ",
                  quote(assumption.name),
                  names.empty() ? "" : cat("; ", suggest(assumption.name, names))));
}

}  // namespace nodemark
