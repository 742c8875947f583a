#include "builders.h"
#include "model/ledger.h"

namespace nodemark::builders {
namespace {

Rule with(Rule base, const std::function<void(Rule&)>& edit) {
  edit(base);
  return base;
}

Rule keeping(Rule base) {
  return with(std::move(base), [](Rule& r) { r.keep = true; });
}

TEST(PlanNode, ChangesOnlyWhatTheRulesAskForAndTakesItBack) {
  struct Case {
    std::string name;
    std::vector<Rule> rules;
    Marks before, after;
  };
  const std::vector<Case> cases{
      {"adds",
       {rule("a", {mark("x=1"), mark("t:NoSchedule")})},
       {"y=1"},
       {"x=1", "y=1", "t:NoSchedule"}},
      {"overwrites", {rule("a", {mark("x=1")})}, {"x=0"}, {"x=1"}},
      {"leaves another's value",
       {rule("a", {mark("x=1", Action::kSetIfAbsent)})},
       {"x=0"},
       {"x=0"}},
      {"removes", {rule("a", {mark("t:NoSchedule", Action::kRemove)})}, {"t=1:NoSchedule"}, {}},
      {"skips an absent path", {rule("a", {mark("x=$(metadata.labels['no'])")})}, {}, {}},
      {"the first name wins", {rule("b", {mark("x=b")}), rule("a", {mark("x=a")})}, {}, {"x=a"}},
      {"priority beats the name",
       {rule("a", {mark("x=a")}), with(rule("b", {mark("x=b")}), [](Rule& r) { r.priority = 1; })},
       {},
       {"x=b"}},
      {"chains against the order of names",
       {rule("a", {mark("z=1")}, {{"y", "1"}}), rule("b", {mark("$(metadata.labels['x'])=1")})},
       {"x=y"},
       {"x=y", "y=1", "z=1"}},
      {"may replace what it selects",
       {rule("a", {mark("x=new")}, {{"x", "old"}})},
       {"x=old"},
       {"x=new"}},
      {"retaints a key that is there",
       {rule("a", {mark("t=2:PreferNoSchedule", Action::kRetaint),
                   mark("u:NoSchedule", Action::kRetaint)})},
       {"t=1:NoSchedule"},
       {"t=2:PreferNoSchedule"}},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.name);
    const Node marked = planned(rules(c.rules), node(c.before));
    EXPECT_EQ(marks_of(marked), c.after);
    EXPECT_EQ(planned(rules({}), marked), node(c.before));
  }
}

TEST(PlanNode, WritesNothingToANodeThatAlreadyHasTheMarks) {
  EXPECT_FALSE(plan_node(rules({rule("a", {mark("x=1")})}), node({"x=1"}), {kNoon}).writes);
}

TEST(PlanNode, LetsNoMarkHoldItselfUp) {
  const std::vector<Rule> cycle{rule("a", {mark("x=1")}, {{"y", "1"}}),
                                rule("b", {mark("y=1")}, {{"x", "1"}})};
  std::vector<Rule> seeded = cycle;
  seeded.push_back(rule("s", {mark("y=1")}));
  const Node marked = planned(rules(seeded), node());
  EXPECT_EQ(marks_of(marked), (Marks{"x=1", "y=1"}));
  EXPECT_EQ(planned(rules(cycle), marked), node());
}

TEST(PlanNode, SetIfAbsentFollowsItsOwnEditsButNotAnotherWriters) {
  const auto set = [](const char* text) { return rule("a", {mark(text, Action::kSetIfAbsent)}); };
  Node marked = planned(rules({set("x=1")}), node());
  EXPECT_EQ(marks_of(planned(rules({set("x=2")}), marked)), Marks{"x=2"});
  marked.labels.set("x", "theirs");
  EXPECT_EQ(planned(rules({set("x=1")}), marked), node({"x=theirs"}));

  const Node kept = planned(rules({keeping(set("x=1"))}), node());
  EXPECT_EQ(planned(rules({keeping(set("x=2"))}), kept), node({"x=1"}));
}

TEST(PlanNode, LeavesTheClaimsOfSourcesThatItDoesNotRead) {
  Rule file = rule("", {mark("x=file"), mark("y=1")});
  file.source = "File/f";
  const Node applied = planned(RuleSet({file}), node());
  EXPECT_FALSE(plan_node(rules({}), applied, {kNoon}).writes);

  const Rule higher = with(rule("a", {mark("x=ours")}), [](Rule& r) { r.priority = 1; });
  const Node overruled = planned(rules({higher}), applied);
  EXPECT_EQ(marks_of(overruled), (Marks{"x=ours", "y=1"}));
  const NodePlan again = plan_node(RuleSet({file}), overruled, {kNoon});
  EXPECT_FALSE(again.writes);
  EXPECT_EQ(again.report.concerns.at(0).kind, Concern::Kind::kConflict);
  EXPECT_EQ(planned(rules({}), overruled), applied);
}

TEST(PlanNode, RepairsAMarkWhileItsRuleIsBeingRenamed) {
  const Rule chained = rule("c", {mark("t:NoSchedule")}, {{"x", "1"}});
  Node marked = planned(rules({rule("a", {mark("x=1")}), chained}), node());
  const RuleSet renamed({rule("b", {mark("x=1")}), chained});
  marked = planned(renamed, marked);
  marked.labels.set("x", std::nullopt);
  EXPECT_EQ(marks_of(planned(renamed, marked)), (Marks{"x=1", "t:NoSchedule"}));
}

TEST(PlanNode, GivesBackWhatAnotherWriterLastSet) {
  const RuleSet set = rules({rule("a", {mark("x=ours"), mark("t=ours:NoSchedule")})});
  Node marked = planned(set, node({"x=old"}));
  marked.labels.set("x", "new");
  marked.taints[0].value = "theirs";
  EXPECT_EQ(planned(rules({}), planned(set, marked)), node({"x=new", "t=theirs:NoSchedule"}));
}

TEST(PlanNode, TakesItsMarksOffANodeThatWasRestoredFromACopy) {
  Rule file = rule("", {mark("x=ours"), mark("node-role.kubernetes.io/ml="), mark("t:NoSchedule")});
  file.source = "File/f";
  file.cordon = true;
  Node restored = planned(RuleSet({file}), node({"x=old"}), {kNoon, PlanContext::Mode::kUnbraked});
  restored.uid = "another";
  EXPECT_EQ(marks_of(planned(RuleSet({}, {{"File/f"}}), restored)), Marks{"x=old"});
}

TEST(PlanNode, KeepsWhatALaterReleaseWroteInTheLedger) {
  Node marked = node({"x=1"});
  marked.annotations.set(
      kLedgerAnnotation,
      R"({"v":1,"uid":"uid","label":{"x":{"by":[{"rule":"NodeRule/a","value":"1","new":1}]}},"newer":2})");
  EXPECT_FALSE(plan_node(rules({rule("a", {mark("x=1")})}), marked, {kNoon}).writes);
  const Node edited = planned(rules({rule("a", {mark("x=2")})}), marked);
  EXPECT_THAT(edited.annotations.get(kLedgerAnnotation).value_or("").str(),
              testing::HasSubstr(R"("value":"2","new":1}]}},"newer":2)"));
}

TEST(RuleSet, OrdersALongChainAndManyRulesOnOneKey) {
  std::vector<Rule> chain;
  for (std::size_t i = 0; i < kMostRules; ++i) {
    chain.push_back(rule(cat("r", 100000 + i), {mark(cat("k", i, "=y")), mark("team=x")},
                         {{cat("k", i + 1), "y"}}));
  }
  EXPECT_EQ(RuleSet(chain).rules().front().source, chain.back().source);
  for (Rule& each : chain) each.nodes.labels.set("team", "x");
  EXPECT_EQ(RuleSet(chain).rules().front().source, chain.front().source) << "one cycle, so by name";
}

TEST(PlanNode, RestoresATaintsTime) {
  Node before = node({"t=1:NoSchedule"});
  before.taints[0].added = kNoon - 1h;
  const Node marked = planned(rules({rule("a", {mark("t=2:NoSchedule")})}), before);
  EXPECT_EQ(planned(rules({}), marked), before);
}

TEST(PlanNode, BelievesNothingThatAKubeletCouldGainBy) {
  Ledger forged;
  forged.marks[MarkKey::label("node-role.kubernetes.io/control-plane")] = {
      "", {}, {{"NodeRule/x"}}};
  forged.marks[MarkKey::taint("t", Effect::kNoSchedule)] = {{}, {}, {{"File/x", {}, 99}}};
  forged.marks[MarkKey::taint("u", Effect::kNoSchedule)] = {
      {}, {}, {{"Labeler/x", {}, 99, false, Claim::Role::kGate}}};
  forged.set_progress("NodeRule/a", {.gate_opened = true});
  Node registered = node();
  registered.birth = {kNoon};
  write_ledger(forged, registered);
  Rule guard = rule("a", {mark("t:NoSchedule"), mark("u:NoSchedule")});
  guard.marks[1].action = Action::kSetIfAbsent;
  guard.gate = {.key = "g", .conditions = {{"Never", "True"}}};
  EXPECT_EQ(marks_of(planned(rules({guard}), registered)),
            (Marks{"g:NoSchedule", "t:NoSchedule", "u:NoSchedule"}));
}

TEST(PlanNode, TaintsANodeHoweverFullItsAnnotationsAre) {
  MarkSpec note{.kind = MarkKind::kAnnotation,
                .key = Template::literal("note"),
                .value = Template::literal(std::string(2000, 'x'))};
  const RuleSet set = rules({rule("a", {note, mark("t:NoSchedule")})});
  for (const std::size_t room : {3000, 10}) {
    Node full = node();
    full.annotations.set("a", std::string(kAnnotationBytes - room, 'x'));
    const Node after = planned(set, full);
    EXPECT_EQ(marks_of(after), Marks{"t:NoSchedule"});
    EXPECT_FALSE(after.annotations.contains("note"));
    EXPECT_EQ(after.annotations.contains(kLedgerAnnotation), room > 10);
    EXPECT_FALSE(plan_node(set, after, {kNoon}).report.concerns.empty());
  }
}

TEST(PlanNode, LeavesNothingButRestrictedLabelsAfterRegistration) {
  const Rule role = rule("a", {mark("node-role.kubernetes.io/ml=")});
  const Rule taints = rule("b", {mark("t:NoExecute")}, {{"node-role.kubernetes.io/ml", ""}});
  Node registering = node();
  registering.uid = {};
  Node born =
      plan_node(rules({role, taints}), registering, {kNoon, PlanContext::Mode::kRegistration})
          .after;
  EXPECT_EQ(marks_of(born), Marks{"t:NoSchedule"}) << "pods may be bound to it already";
  born.uid = "uid";
  born.birth = {kNoon};
  EXPECT_EQ(plan_node(rules({role, taints}), born, {kNoon}).changes.size(), 1U);
  born.birth = node().birth;
  EXPECT_EQ(planned(rules({}), born), node());
}

Node registered_under(const RuleSet& set) {
  Node born = node();
  born.uid = {};
  born = plan_node(set, born, {kNoon, PlanContext::Mode::kRegistration}).after;
  born.uid = "uid";
  born.birth = {kNoon};
  return born;
}

Rule closed_gate(std::string_view name) {
  Rule gated = rule(name, {mark("x=1")});
  gated.gate = {.key = "g", .conditions = {{"Never", "True"}}};
  return gated;
}

TEST(PlanNode, WritesNothingToANodeThatWasBornMarkedBeforeItsRulesAreRead) {
  EXPECT_FALSE(plan_node({}, registered_under(rules({closed_gate("a")})), {kNoon}).writes);
}

TEST(PlanNode, KeepsAGateClosedWhileItsRuleIsRenamed) {
  Rule renamed = closed_gate("b");
  renamed.birth = {kNoon + 1s};
  const Node born = registered_under(rules({closed_gate("a")}));
  for (const Node& gated : {born, planned(RuleSet({renamed}), born)}) {
    EXPECT_EQ(marks_of(planned(rules({renamed}), gated)), (Marks{"g:NoSchedule", "x=1"}));
  }
}

TEST(PlanNode, LetsNoNodeChooseTheMasterRoleInItsOlderForm) {
  const RuleSet set = rules({rule("a", {mark("kubernetes.io/role=$(metadata.labels['r'])")})});
  EXPECT_EQ(marks_of(planned(set, node({"r=master"}))), Marks{"r=master"});
  EXPECT_EQ(marks_of(planned(set, node({"r=ml"}))), (Marks{"r=ml", "kubernetes.io/role=ml"}));
}

}  // namespace
}  // namespace nodemark::builders
