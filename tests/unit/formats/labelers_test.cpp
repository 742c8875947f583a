#include "formats/support.h"

namespace nodemark {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kAnyNode =
    "nodeSelectorTerms: [{matchExpressions: [{key: none, operator: DoesNotExist}]}], ";

std::vector<std::string> marks_of(const RuleKind& kind, std::string_view spec, const Node& node) {
  const CompiledRule compiled = compile_spec(kind, cat(kAnyNode, spec));
  EXPECT_THAT(texts(compiled.problems), IsEmpty());
  EXPECT_TRUE(compiled.rule.keep);
  return marks_after({compiled.rule}, node);
}

TEST(OlderFormats, MergeKeepsWhatIsThereAndErasesNoTaint) {
  const Node node{
      .name = "n1", .labels = {{"a", "old"}, {"b", ""}}, .taints = {{"t", "old"}, {"u"}}};
  for (const RuleKind* kind : {&kNodeLabeler, &kLabeler}) {
    EXPECT_THAT(
        marks_of(*kind,
                 "merge: {labels: {a: new, b: new, c: new}, annotations: {d: $(x)}, taints:"
                 " [{key: t, value: new, effect: NoSchedule}, {key: t, effect: NoExecute}]}",
                 node),
        ElementsAre("@d=$(x)", "a=old", "b=", "c=new", "t:NoExecute", "t=old:NoSchedule",
                    "u:NoSchedule"));
  }
}

TEST(NodeLabeler, OverwriteBeatsMergeAndChangesOnlyTaintsThatAreThere) {
  constexpr std::string_view kSpec = R"(
      merge: {labels: {a: merged}, taints: [{key: both, effect: NoSchedule}]},
      overwrite: {labels: {a: "", b: new}, taints: [
        {key: both, value: v, effect: PreferNoSchedule}, {key: absent, effect: NoSchedule},
        {key: held, value: first, effect: NoSchedule}, {key: held, value: v, effect: NoExecute}]})";
  const Node node{.name = "n1", .labels = {{"b", "old"}}, .taints = {{"held", "old"}}};
  EXPECT_THAT(marks_of(kNodeLabeler, kSpec, node),
              ElementsAre("a=", "b=new", "both=v:PreferNoSchedule", "held=v:NoExecute"));
}

TEST(NodeLabeler, PatternsAreUnanchored) {
  const std::tuple<const char*, const char*, bool> cases[] = {{"infra", "my-infra-1", true},
                                                              {"^infra", "my-infra-1", false},
                                                              {"a$|^z", "ab", false},
                                                              {"a$|^z", "zb", true},
                                                              {"", "any", true},
                                                              {"(?i)INFRA", "infra-1", true},
                                                              {"\\Qa.b", "xa.by", true},
                                                              {"\\Qa.b", "axb", false}};
  for (const auto& [pattern, name, matches] : cases) {
    const Rule rule = compile_spec(kNodeLabeler, cat("nodeNamePatterns: ['", pattern, "']")).rule;
    EXPECT_EQ(rule.nodes.names.at(0).matches(name), matches) << pattern << " on " << name;
  }
}

TEST(NodeLabeler, ABrokenPatternNeverWidensTheSelection) {
  const CompiledRule some = compile_spec(kNodeLabeler, "nodeNamePatterns: ['a)(b', c]");
  EXPECT_EQ(some.rule.nodes.names.size(), 1);
  EXPECT_THAT(texts(some.ignored), ElementsAre(HasSubstr("nodeNamePatterns[0]")));
  EXPECT_EQ(compile_spec(kNodeLabeler, "nodeNamePatterns: ['(']").problems.size(), 1);
}

TEST(NodeLabeler, SizeIsAPickAndTheSourceHasTheNamespace) {
  const Rule rule = compile_spec(kNodeLabeler, "size: 3, dryRun: true").rule;
  EXPECT_EQ(rule.source, "NodeLabeler/default/r");
  EXPECT_EQ(rule.pick.value_or(Pick()).count, Amount{3});
  EXPECT_TRUE(rule.dry_run);
  EXPECT_FALSE(compile_spec(kNodeLabeler, "size: 0").rule.pick);
  EXPECT_FALSE(compile_spec(kNodeLabeler, "size: -2").rule.pick);
}

TEST(OlderFormats, EmptySelectsNothing) {
  for (const RuleKind* kind : {&kNodeLabeler, &kLabeler}) {
    for (const char* terms :
         {"null", "[]", "[{}]",
          "[{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]"}) {
      const CompiledRule compiled =
          compile_spec(*kind, cat("merge: {labels: {a: b}}, nodeSelectorTerms: ", terms));
      EXPECT_THAT(texts(compiled.problems), IsEmpty());
      EXPECT_THAT(marks_after({compiled.rule}, {.name = "n1"}), IsEmpty()) << terms;
    }
  }
}

TEST(OlderFormats, AnInvalidTermIsReported) {
  for (const char* op : {"Matches", "in", "Gt", "Exists"}) {
    const std::string spec =
        cat("nodeSelectorTerms: [{matchExpressions: [{key: a, operator: ", op, ", values: [b]}]}]");
    EXPECT_THAT(texts(compile_spec(kLabeler, spec).problems),
                ElementsAre(HasSubstr("spec.nodeSelectorTerms[0].matchExpressions[0]")));
  }
}

TEST(OlderFormats, AccidentalFieldsAreReportedAndNotObeyed) {
  constexpr std::string_view kSpec =
      "merge: {finalizers: [a], podCIDR: 10.0.0.0/24, name: '', unschedulable: true}";
  EXPECT_THAT(
      texts(compile_spec(kNodeLabeler, kSpec).ignored),
      ElementsAre(HasSubstr("finalizers"), HasSubstr("podCIDR"), HasSubstr("unschedulable")));
  EXPECT_THAT(marks_of(kNodeLabeler, kSpec, {.name = "n1"}), IsEmpty());
  EXPECT_THAT(marks_of(kLabeler, kSpec, {.name = "n1"}), ElementsAre("cordon"));
  EXPECT_THAT(texts(compile_spec(kLabeler, "size: 1, merge: {ownerReferences: []}").ignored),
              ElementsAre(HasSubstr("spec.size"), HasSubstr("ownerReferences")));
  EXPECT_THAT(texts(compile_spec(kNodeLabeler, "nodeNamePattern: [a]").problems),
              ElementsAre(HasSubstr("did you mean nodeNamePatterns?")));
}

}  // namespace
}  // namespace nodemark
