// What holds for any rules on any node. Few keys and values, so that rules often meet.
#include <rapidcheck.h>

#include <random>

#include "builders.h"
#include "model/ledger.h"
#include "plan/select.h"

namespace nodemark::builders {
namespace {

using Mode = PlanContext::Mode;

int below(int bound) { return *rc::gen::resize(100, rc::gen::inRange(0, bound)); }
bool one_in(int odds) { return below(odds) == odds - 1; }
std::string any_key() { return std::string(1, "abc"[below(3)]); }
std::string any_pair() { return cat(any_key(), "=", any_key()); }
std::string any_taint() { return cat(any_pair(), ":", to_string(kEffects.at(below(3)))); }

MarkSpec any_mark() {
  const auto action = Action(below(3));
  const std::string path = cat("$(metadata.labels['", any_key(), "'])");
  if (one_in(6)) return mark(one_in(2) ? path + "=a" : cat(any_key(), "=", path), action);
  return mark(one_in(2) ? any_taint() : any_pair(), action);
}

std::vector<Rule> any_rules(bool lasting) {
  std::vector<Rule> made(below(6));
  for (std::size_t i = 0; i < made.size(); ++i) {
    Rule& each = made[i] = rule(cat(i), {any_mark(), any_mark()});
    if (one_in(3)) each.nodes.labels.set(any_key(), any_key());
    if (one_in(3)) each.nodes.terms = {{{{FieldPath::label(any_key()), Operator::kDoesNotExist}}}};
    if (one_in(5)) each.when = When{.taints = {{any_key()}}};
    each.priority = below(2);
    each.cordon = one_in(6);
    each.drain = one_in(8);
    each.keep = lasting && one_in(4);
    if (lasting && one_in(8))
      each.gate = Gate{.key = any_key(), .conditions = {{"Ready", one_in(2) ? "True" : "False"}}};
  }
  return made;
}

Node any_node() {
  Marks marks;
  for (int i = below(5); i > 0; --i) marks.insert(one_in(2) ? any_taint() : any_pair());
  if (one_in(5)) marks.insert("cordon");
  return node(marks);
}

PlanContext any_context() { return {kNoon, Mode(below(3))}; }

// A node on which other rules, and then another writer, have been at work.
Node any_used_node() {
  Node used = plan_node(rules(any_rules(true)), any_node(), any_context()).after;
  if (one_in(2)) used.labels.set(any_key(), one_in(2) ? MarkValue(any_key()) : std::nullopt);
  if (one_in(4)) used.taints.clear();
  return used;
}

// RC_PARAMS gives the seed and the number of cases.
void check(const std::function<void()>& property) { EXPECT_TRUE(rc::check(property)); }

std::string ledger_of(const Node& of) {
  const auto [core, extension] = LedgerText::of(of);
  return core.value_or("").str() + extension.value_or("").str();
}

// Shown if the case fails.
void log_case(const RuleSet& set, const Node& before, const PlanContext& context) {
  std::ostream& out = RC_LOG();
  out << "mode " << int(context.mode) << "; node " << join(marks_of(before), " ") << " "
      << ledger_of(before) << "\n";
  for (const DaemonSet& daemon_set : context.daemon_sets) {
    out << "DaemonSet: " << why_no_match(daemon_set.nodes, {}).value_or("") << "\n";
  }
  for (const Rule& each : set.rules()) {
    out << each.source.view() << " priority " << each.priority << (each.keep ? " keep" : "")
        << (each.cordon ? " cordon" : "") << (each.drain ? " drain" : "");
    for (const auto& [key, value] : each.nodes.labels) out << cat(" if ", key, "=", value);
    if (each.nodes.terms) out << " if " << to_string(each.nodes.terms->at(0).at(0));
    if (each.when) out << " when " << each.when->taints.at(0).key.view();
    if (each.gate) out << cat(" gate ", each.gate->key, " until ", each.gate->conditions[0].status);
    for (const MarkSpec& spec : each.marks) {
      out << cat("; action ", int(spec.action), " ", to_string(spec.key), "=",
                 to_string(spec.value), " ", spec.effect ? to_string(*spec.effect) : "");
    }
    out << "\n";
  }
}

TEST(Property, PlanningTwiceChangesNothingMore) {
  check([] {
    const RuleSet set = rules(any_rules(true));
    const std::vector<DaemonSet> daemon_sets{{.nodes = {{{any_key(), any_key()}}}}};
    PlanContext context = any_context();
    context.daemon_sets = daemon_sets;
    const Node before = any_used_node();
    log_case(set, before, context);
    const NodePlan first = plan_node(set, before, context);
    const auto holds_label = [](const DisruptionRequest& request) {
      return !request.labels.empty();
    };
    const bool label_waits = std::ranges::any_of(first.report.requests, holds_label) ||
                             !first.ledger_after.progress.empty();
    // The end state of a drain has rules see its annotation one write later.
    const Node once = label_waits ? plan_node(set, first.after, context).after : first.after;
    const Node twice = plan_node(set, once, context).after;
    RC_ASSERT(marks_of(twice) == marks_of(once));
    RC_ASSERT(ledger_of(twice) == ledger_of(once));
  });
}

TEST(Property, ReleasingAnyHistoryOfRulesGivesBackTheNode) {
  check([] {
    const Node original = any_node();
    Node current = original;
    for (int edits = 1 + below(3); edits > 0; --edits) {
      current = plan_node(rules(any_rules(false)), current, any_context()).after;
    }
    current = plan_node(rules({}), current, {kNoon, Mode::kEndState}).after;
    RC_ASSERT(marks_of(current) == marks_of(original));
    RC_ASSERT(current.annotations.empty());
  });
}

TEST(Property, TheOrderInWhichRulesArriveDoesNotMatter) {
  check([] {
    std::vector<Rule> given = any_rules(false);
    const PlanContext context{kNoon, Mode::kEndState};
    // A drain's annotation comes one write later.
    const auto settled = [&](const RuleSet& set, const Node& start) {
      return plan_node(set, plan_node(set, start, context).after, context).after;
    };
    Node stepwise = any_node();
    const Node at_once = settled(rules(given), stepwise);
    log_case(rules(given), stepwise, context);
    std::shuffle(given.begin(), given.end(), std::mt19937(below(1000)));
    for (auto end = given.begin(); end != given.end();) {
      stepwise = settled(rules({given.begin(), ++end}), stepwise);
    }
    RC_ASSERT(marks_of(stepwise) == marks_of(at_once));
    RC_ASSERT(read_ledger(stepwise).value().marks == read_ledger(at_once).value().marks);
  });
}

TEST(Property, NothingIsDisruptedWithoutTheBrakesConsent) {
  check([] {
    const Node before = any_used_node();
    const std::vector<DaemonSet> daemon_sets{{.nodes = {{{any_key(), any_key()}}}}};
    const RuleSet set = rules(any_rules(true));
    const PlanContext context{.now = kNoon, .daemon_sets = daemon_sets};
    log_case(set, before, context);
    const NodePlan plan = plan_node(set, before, context);
    for (const Change& change : plan.changes) {
      const bool repair = std::ranges::count(plan.repairs, change.key) > 0;
      RC_ASSERT(!change.to ||
                !(change.key.evicts() || (change.key.kind == MarkKind::kCordon && !repair)));
    }
    RC_ASSERT(!matches(daemon_sets[0].nodes, before) || matches(daemon_sets[0].nodes, plan.after));
    for (const DrainTask& task : plan.report.tasks) {
      RC_ASSERT(read_ledger(before).value().progress_of(task.source).phase == Phase::kEvicting);
    }
  });
}

}  // namespace
}  // namespace nodemark::builders
