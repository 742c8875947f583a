#include "fleet/simulation/history.h"

#include <algorithm>
#include <random>

#include "base/text.h"
#include "fleet/simulation/promises.h"
#include "model/keys.h"
#include "plan/phase.h"

namespace nodemark::simulation {
namespace {

using Reason = RuleStatus::Reason;
using Choices = std::array<unsigned, 4>;

enum Kind : std::uint8_t {
  kFleet,
  kDeployment,
  kDaemonSet,
  kRule,
  kDeleteRule,
  kScale,
  kJoin,
  kDie,
  kLeave,
  kRegisterAgain,
  kSicken,
  kNotice,
  kBudget,
  kMeddle,
  kRestart,
  kPause,
  kCallDone,
  kWait
};

Atom pool(unsigned choice) { return choice % 2 == 0 ? "a" : "b"; }

std::vector<Toleration> tolerations(unsigned choice) {
  using enum Toleration::Operator;
  switch (choice % 5) {
    case 0:
      return {{"t", kExists, {}, Effect::kNoSchedule}};
    case 1:
      return {{"t", kExists}};
    case 2:
      return {{{}, kExists, {}, Effect::kNoSchedule}};
    default:
      return {};
  }
}

NodeSelector selector(unsigned choice) {
  return choice % 3 == 2 ? NodeSelector() : NodeSelector{{{"pool", pool(choice % 3)}}};
}

MarkSpec taint(const Atom& key, Effect effect) {
  return {MarkSpec::Action::kSet, MarkKind::kTaint, {key}, {}, effect};
}

void add_rollout(unsigned choice, Rule& rule, std::string& told) {
  Rollout& rollout = rule.rollout.emplace();
  rule.disruption.wait_for_pods.emplace();
  told += " rollout";
  const bool takes_out =
      rule.cordon || (!rule.marks.empty() && rule.marks[0].effect == Effect::kNoExecute);
  if (takes_out && choice % 3 != 0) {
    rollout.reboots = rule.drain && choice % 3 == 1;
    rollout.until = rollout.reboots ? Rollout::Until::kRebooted : Rollout::Until::kDone;
    rollout.round = cat(choice / 3 % 2);
    told += cat(rollout.reboots ? " with reboots" : " until Done", ", round ", rollout.round);
  }
  if (choice / 6 % 3 == 0) {
    // The world begins at 8:00.
    rollout.windows = {{.start = 7h, .end = 8h + 20s, .zone = "UTC"},
                       {.start = 8h + 10min, .end = 9h, .zone = "UTC"}};
    told += ", windows";
  }
  if (choice / 18 % 3 == 0) rollout.group_by = "pool", told += ", by pool";
  if (choice / 54 % 3 == 0) rollout.settle = 2s, told += ", settle";
  rollout.timeout = 20min;
}

// Adds what it does to `told`.
Rule make_rule(const Choices& c, std::string& told) {
  Rule rule{.nodes = selector(c[1])};
  told += rule.nodes.labels.empty() ? " on all nodes:" : cat(" on pool ", pool(c[1] % 3), ":");
  const auto does = [&](std::string_view what) { told += cat(" ", what); };
  const unsigned action = c[2] % 10;
  if (action <= 1) does("drain"), rule.drain = rule.cordon = true;
  if (action == 2) does("cordon"), rule.cordon = true;
  if (action == 3 || action == 4)
    does("t:NoExecute"), rule.marks = {taint("t", Effect::kNoExecute)};
  if (action == 5) does("t:NoSchedule"), rule.marks = {taint("t", Effect::kNoSchedule)};
  if (action == 6)
    does("u:NoExecute and drain"), rule.marks = {taint("u", Effect::kNoExecute)},
                                   rule.drain = rule.cordon = true;
  if (action == 7)
    does("remove the label cni"),
        rule.marks = {{MarkSpec::Action::kRemove, MarkKind::kLabel, {"cni"}}};
  if (action == 8)
    does("remove the label ssd"),
        rule.marks = {{MarkSpec::Action::kRemove, MarkKind::kLabel, {"ssd"}}};
  if (action == 9) {
    rule.gate = Gate{.key = "gate", .always = true};
    if (c[2] % 20 < 10)
      does("gate on a mistyped condition"), rule.gate->conditions = {{"Redy", "True"}};
    if (c[2] % 20 >= 10)
      does("gate on DaemonSet ds0"), rule.gate->daemon_sets = {{"default", "ds0"}};
  }
  const unsigned limit = c[3] % 8;
  if (limit <= 1)
    does(cat("maxNodes ", 1 + limit * 5)), rule.disruption.max_nodes = Amount{1 + limit * 5};
  if (limit == 1 || limit == 2) does("pick 2"), rule.pick = Pick{{2}};
  if (limit == 3)
    does("pick 4, maxNodes 2"), rule.pick = Pick{{4}}, rule.disruption.max_nodes = Amount{2};
  if (limit == 4) does("when Sick"), rule.when = When{.conditions = {{"Sick", "True"}}};
  if (c[3] % 40 == 5) does("allowStranding"), rule.disruption.allow_stranding = true;
  if (c[0] / 4 % 5 < 2 && !rule.gate) add_rollout(c[0] / 20, rule, told);
  return rule;
}

class Runner final : public Observer {
 public:
  Outcome run(const History& history) && {
    try {
      for (const Event& event : history) play(Kind(event.kind), event.choices);
    } catch (const std::runtime_error& error) {
      out_.failure = error.what();
    }
    return std::move(out_);
  }

 private:
  void writing(const Node& before, const Node& after, std::span<const Change> changes) override {
    promises_.writing(before, after, changes);
  }

  void evicting(const Pod& pod, const Atom& source) override {
    ++out_.evictions;
    promises_.evicting(pod, source);
  }
  void rebooting(const Node& node, const Atom& source) override {
    ++out_.reboots;
    promises_.rebooting(node, source);
  }

  void tell(const std::string& line) { out_.story += line + "\n"; }

  void pass(int steps, Duration each = 1s) {
    for (int i = 0; i < steps; ++i) {
      nodemark_.act();
      world_.tick();
      promises_.check(nodemark_.statuses);
      world_.now += each;
    }
    for (const auto& [source, status] : nodemark_.statuses) {
      out_.holds += status.reason == Reason::kOverLimit ? 1 : 0;
      out_.waits += status.reason == Reason::kWaiting ? 1 : 0;
    }
  }

  void add_node(const Atom& name, const Atom& its_pool, Duration age, bool webhook) {
    const std::uint64_t version = world_.next_version();
    const Node node{.name = name,
                    .uid = cat("uid", version),
                    .birth = {whole_seconds(world_.now) - age, version},
                    .labels = {{"cni", "on"}, {"pool", its_pool}, {"ssd", "yes"}},
                    .conditions = {{"Ready", "True"}, {"Sick", "False"}}};
    world_.nodes[name] = webhook ? nodemark_.admit(node) : node;
  }

  bool is_at_rest() const {
    return std::ranges::all_of(
               nodemark_.statuses,
               [](const auto& entry) { return entry.second.reason == Reason::kSynced; }) &&
           std::ranges::all_of(world_.pods,
                               [](const Pod& pod) { return pod.ready_since.has_value(); });
  }

  void apply_rule(const Choices& c) {
    const Atom source = cat("NodeRule/r", c[0] % 4);
    std::string told = cat("apply ", source);
    Rule rule = make_rule(c, told);
    tell(told);
    rule.source = source;
    rule.edited = {whole_seconds(world_.now), world_.next_version()};
    rule.birth = world_.rules.contains(source) ? world_.rules.at(source).birth : rule.edited;
    const bool at_rest = is_at_rest();
    world_.rules[source] = rule;
    world_.deleted_rules.erase(source);
    rule_changed(source);
    if (!at_rest) return;
    const Preview plan = nodemark_.plan();
    promises_.turns_begun.clear();
    pass(1);
    if (nodemark_.statuses.at(source).reason == Reason::kOverLimit &&
        plan.rules.at(source).status.reason != Reason::kOverLimit) {
      throw BrokenPromise(5, cat("the plan did not say that ", source, " would be held"));
    }
    pass(rule.rollout ? 30 : 6);
    if (rule.rollout && world_.rules.size() == 1)
      out_.turns_compared += promises_.compare_turns(plan.rules.at(source).turns);
    ++out_.plans_compared;
    if (std::ranges::none_of(world_.rules,
                             [](const auto& entry) { return entry.second.gate.has_value(); }))
      promises_.compare(plan, nodemark_.statuses);
  }

  void rule_changed(const Atom& source) {
    nodemark_.rules_changed();
    promises_.rule_changed(source);
  }

  void add_workload(Kind kind, const Choices& c) {
    const bool daemon = kind == kDaemonSet;
    const Atom name =
        daemon ? cat("ds", world_.daemon_sets.size()) : cat("web", world_.deployments.size());
    NodeSelector nodes = selector(c[1]);
    if (c[1] % 4 == 0) nodes.labels.set(daemon ? "cni" : "ssd", daemon ? "on" : "yes");
    const int replicas = daemon ? int(world_.nodes.size()) : int(2 + c[0] % 9);
    if (daemon) {
      world_.daemon_sets.push_back(
          {.id = {"default", name}, .nodes = nodes, .tolerations = tolerations(c[2])});
    } else {
      world_.deployments.push_back({name, replicas, tolerations(c[2]), nodes});
    }
    const int least = std::max(replicas - int(c[3] % 3), 1);
    if (c[3] % 5 < 3) world_.min_available[name] = least;
    tell(cat("add ", name, ": ", replicas, " pods, ", nodes.labels.size(), " labels selected (",
             c[1] % 12, "), tolerations ", c[2] % 5,
             c[3] % 5 < 3 ? cat(", minAvailable ", least) : ""));
    nodemark_.rules_changed();
    pass(2);
  }

  void change_node(Kind kind, Node& node, const Choices& c) {
    const Atom name = node.name;
    if (kind == kDie) {
      const bool dies = node.ready();
      tell(cat(name, dies ? " dies" : " comes back"));
      set_ready(node, !dies);
    } else if (kind == kLeave) {
      tell(cat(name, " is deleted"));
      world_.nodes.erase(name);
    } else if (kind == kRegisterAgain) {
      tell(cat(name, " registers again"));
      add_node(name, node.labels.get("pool").value_or("a"), 0s, true);
    } else if (kind == kSicken) {
      node.conditions[1].status = c[1] % 4 == 0 ? "False" : "True";
      tell(cat(name, " has Sick=", node.conditions[1].status));
    } else if (kind == kNotice) {
      const Notice notice{
          .receiver = Receiver::kQueue,
          .id = name.str(),
          .kind = c[1] % 3 == 0 ? NoticeKind::kPreemption : NoticeKind::kMaintenance,
          .issued = world_.now,
          .from = world_.now};
      const bool ends = node.annotations.contains(kNoticesAnnotation);
      tell(cat(name, ends ? "'s notice ends" : cat(" gets a ", to_string(notice.kind))));
      node.annotations.set(kNoticesAnnotation, ends ? std::nullopt : encode_notices({notice}));
    } else {
      tell(cat("someone ", node.unschedulable ? "uncordons " : "cordons ", name,
               c[1] % 2 == 0 ? " and takes its taints off" : ""));
      node.unschedulable = !node.unschedulable;
      if (c[1] % 2 == 0)
        std::erase_if(node.taints, [](const Taint& one) { return one.key != kNotReadyTaint; });
    }
  }

  void call_done(bool on_any_turn) {
    for (auto& [name, node] : world_.nodes) {
      const Ledger ledger = read_ledger(node).value();
      const auto is_meant = [&](const auto& entry) {
        return entry.second.turn && (on_any_turn || entry.second.turn->phase == Phase::kDrained);
      };
      if (std::ranges::none_of(ledger.progress, is_meant)) continue;
      tell(cat("done ", name));
      write_ledger(end_turn(ledger).value(), node);
      promises_.called_done(name);
    }
  }

  void play(Kind kind, const Choices& c) {
    if (kind != kScale && kind != kRestart && kind != kWait) promises_.fleet_changed();
    switch (kind) {
      case kFleet:
        tell(cat("a fleet of ", 2 + c[0] % 9));
        for (unsigned i = 0; i < 2 + c[0] % 9; ++i) add_node(cat("n", i), pool(i), 24h, false);
        break;
      case kDeployment:
      case kDaemonSet:
        add_workload(kind, c);
        break;
      case kRule:
        apply_rule(c);
        break;
      case kDeleteRule:
        if (const Atom source = cat("NodeRule/r", c[0] % 4); world_.rules.erase(source) > 0) {
          tell(cat("delete ", source));
          world_.deleted_rules.insert(source);
          rule_changed(source);
        }
        break;
      case kScale:
        if (world_.deployments.empty()) break;
        tell(cat("scale web", c[0] % world_.deployments.size(), " to ",
                 c[1] % 3 == 0 ? 1 : c[1] % 20));
        world_.deployments[c[0] % world_.deployments.size()].replicas =
            int(c[1] % 3 == 0 ? 1 : c[1] % 20);
        world_.tick();
        // The brake goes by a census of up to 15 s ago.
        world_.now += 15s;
        break;
      case kJoin:
        tell(cat("a node joins pool ", pool(c[0]), c[1] % 2 == 0 ? " by the webhook" : ""));
        add_node(cat("j", world_.next_version()), pool(c[0]), 0s, c[1] % 2 == 0);
        world_.tick();
        break;
      case kBudget:
        world_.node_budgets.readable = {
            {"budget", selector(c[0]), Amount{c[1] % 4}, c[2] % 4 == 0}};
        tell(cat("a NodeBudget (", c[0] % 3, ") of ", c[1] % 4, c[2] % 4 == 0 ? ", paused" : ""));
        nodemark_.rules_changed();
        break;
      case kRestart:
        tell("nodemark restarts");
        nodemark_.restart();
        promises_.restarted();
        break;
      case kPause:
        if (const auto rule = world_.rules.find(cat("NodeRule/r", c[0] % 4));
            rule != world_.rules.end()) {
          rule->second.paused = !rule->second.paused;
          tell(cat(rule->second.paused ? "pause " : "resume ", rule->first));
          nodemark_.rules_changed();
        }
        break;
      case kCallDone:
        call_done(c[0] % 4 == 0);
        break;
      case kWait:
        tell(cat("wait ", 3 * (1 + c[0] % 5) * (1 + c[0] % 5), " minutes"));
        pass(3, (1 + c[0] % 5) * (1 + c[0] % 5) * 1min);
        break;
      default:
        if (!world_.nodes.empty())
          change_node(kind,
                      std::next(world_.nodes.begin(), long(c[0] % world_.nodes.size()))->second, c);
        world_.tick();
    }
    pass(int(1 + c[3] / 40 % 3));
  }

  World world_;
  Promises promises_{world_};
  Controller nodemark_{world_, *this};
  Outcome out_;
};

}  // namespace

History random_history(unsigned seed) {
  std::mt19937 random(seed);
  const auto event = [&](Kind kind) {
    Event made{kind};
    for (unsigned& choice : made.choices) choice = random() % 100000;
    return made;
  };
  History history{event(kFleet), event(kDeployment), event(kDeployment)};
  if (random() % 2 == 0) history.push_back(event(kDaemonSet));
  constexpr std::array kLater{kRule,   kRule,   kRule,   kRule,     kRule,    kDeleteRule,
                              kScale,  kScale,  kJoin,   kDie,      kLeave,   kRegisterAgain,
                              kSicken, kSicken, kNotice, kBudget,   kMeddle,  kRestart,
                              kWait,   kWait,   kPause,  kCallDone, kCallDone};
  for (int i = 0; i < 18; ++i) history.push_back(event(kLater.at(random() % kLater.size())));
  return history;
}

Outcome run(const History& history) { return Runner().run(history); }

History shrink(History history) {
  const auto promise_of = [](const History& tried) {
    return run(tried).failure.value_or("").substr(0, 10);
  };
  const std::string broken = promise_of(history);
  for (std::size_t size = 0; std::exchange(size, history.size()) != history.size();) {
    for (std::size_t i = history.size(); i-- > 0;) {
      History shorter = history;
      shorter.erase(shorter.begin() + long(i));
      if (promise_of(shorter) == broken) history = std::move(shorter);
    }
  }
  return history;
}

}  // namespace nodemark::simulation
