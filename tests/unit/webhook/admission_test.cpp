#include "webhook/admission.h"

#include <gmock/gmock.h>

#include <random>

#include "base/encoding.h"
#include "base/text.h"
#include "webhook/birth.h"

namespace nodemark::webhook {
namespace {

using testing::HasSubstr;
using testing::Not;

MarkSpec mark(MarkKind kind, std::string_view key, std::string_view value) {
  return {.kind = kind,
          .key = Template::parse(key).value(),
          .value = Template::parse(value).value(),
          .effect = kind == MarkKind::kTaint ? std::optional(Effect::kNoExecute) : std::nullopt};
}

RuleSet rules_with(std::vector<MarkSpec> marks) {
  return RuleSet({{.source = "NodeRule/r",
                   .birth = {Time(1h)},
                   .edited = {Time(1h)},
                   .marks = std::move(marks)}});
}

json::value ask(const Admission& admission, std::string_view path, std::string_view fields) {
  const net::Response response = admission({"POST",
                                            cat("/base", path, "?timeout=2s"),
                                            {},
                                            cat(R"({"request": {"uid": "u",)", fields, "}}")});
  const json::value review = parse_json(response.body).value();
  EXPECT_EQ(JsonView(review)["response"]["uid"].text(), "u");
  return review.at("response");
}

std::string patch_for(const RuleSet* rules, std::string_view annotations) {
  const json::value response = ask(
      {[&](const Atom&) { return Knowledge{rules}; }}, kMutatePath,
      cat(R"("operation": "CREATE", "kind": {"kind": "Node"}, "object": {"spec": {},)",
          R"("metadata": {"name": "n", "uid": "forged", "annotations": {)", annotations, "}}}"));
  EXPECT_TRUE(JsonView(response)["allowed"].is_true());
  return base64_decode(JsonView(response)["patch"].text()).value_or("not base64");
}

TEST(Admission, SetsWhatAKubeletMayAndLeavesTheRest) {
  const RuleSet rules =
      rules_with({mark(MarkKind::kLabel, "pool", "gpu"), mark(MarkKind::kTaint, "gpu", "a100"),
                  mark(MarkKind::kLabel, "node-role.kubernetes.io/gpu", ""),
                  mark(MarkKind::kAnnotation, "scheduler.alpha.kubernetes.io/taints", "x")});
  EXPECT_THAT(patch_for(&rules, ""),
              AllOf(HasSubstr(R"({"pool":"gpu"})"), HasSubstr(R"("effect":"NoSchedule")"),
                    Not(HasSubstr("NoExecute")), HasSubstr("nodemark.io/ledger"),
                    Not(HasSubstr("node-role")), Not(HasSubstr("scheduler.alpha")),
                    Not(HasSubstr("forged")), Not(HasSubstr(R"("test")"))));
}

TEST(Admission, DropsBroughtRecordsEvenWhenItCannotPlan) {
  const RuleSet none;
  const RuleSet too_large =
      rules_with({mark(MarkKind::kAnnotation, "a", std::string(200000, '<'))});
  for (const RuleSet* rules : {static_cast<const RuleSet*>(nullptr), &none, &too_large}) {
    EXPECT_EQ(patch_for(rules, R"("own": "1")"), "");
    EXPECT_EQ(patch_for(rules, R"("nodemark.io/ledger": "x", "nodemark.io/notices": "x",
                                  "nodemark.io/actions": "none")"),
              R"([{"op":"remove","path":"/metadata/annotations/nodemark.io~1ledger"},)"
              R"({"op":"remove","path":"/metadata/annotations/nodemark.io~1notices"}])");
  }
}

TEST(Admission, AllowsANodeThatItCannotRead) {
  const json::value response =
      ask({}, kMutatePath, R"("operation": "CREATE", "kind": {"kind": "Node"}, "object": 7)");
  EXPECT_EQ(json::serialize(response), R"({"uid":"u","allowed":true})");
}

TEST(Admission, AnswersWhatIsNoReviewWithAnHttpError) {
  const Admission admission;
  EXPECT_EQ(admission({"POST", "/"}).status, 404);
  EXPECT_EQ(admission({"GET", cat(kMutatePath)}).status, 405);
  std::string wide = R"({"request": {"uid": "u", "object": [0)";
  for (int i = 0; i < 300'000; ++i) wide += ",0";
  for (const std::string& body : {cat(""), cat("[]"), std::string(5000, '['), wide + "]}}"}) {
    EXPECT_EQ(admission({"POST", cat(kMutatePath), {}, body}).status, 400);
  }
}

TEST(Admission, RefusesABadRuleUnlessItsSpecIsUntouched) {
  const auto check = [](JsonView object) {
    return object["spec"]["bad"] ? Verdict{{"one", "two"}} : Verdict{{}, {"odd\n"}};
  };
  const Admission admission{.checks = {{"g", "v1", "rules", check}}};
  const auto judge = [&](std::string_view objects) {
    return json::serialize(
        ask(admission, kValidatePath,
            cat(R"("resource": {"group": "g", "resource": "rules"},)", objects)));
  };
  EXPECT_THAT(judge(R"("object": {"spec": {"bad": 1}})"),
              AllOf(HasSubstr(R"("allowed":false)"), HasSubstr(R"(one\ntwo)")));
  EXPECT_THAT(judge(R"("object": {"spec": {"bad": 1}}, "oldObject": {"spec": {"bad": 2}})"),
              HasSubstr(R"("allowed":false)"));
  EXPECT_THAT(judge(R"("object": {"spec": {"bad": 1}}, "oldObject": {"spec": {"bad": 1}})"),
              HasSubstr(R"("allowed":true)"));
  EXPECT_THAT(judge(R"("object": {"spec": {}})"),
              AllOf(HasSubstr(R"("allowed":true)"), HasSubstr(R"("warnings":["odd)")));
}

TEST(CheckAdmissible, CatchesWhatWouldFailARegistration) {
  const Node bad[] = {
      {.labels = {{"node-role.kubernetes.io/a", ""}}},
      {.labels = {{"a", "two words"}}},
      {.labels = {{"a/b/c", ""}}},
      {.annotations = {{"a b", ""}}},
      {.annotations = {{"scheduler.alpha.kubernetes.io/preferAvoidPods", "x"}}},
      {.annotations = {{"a", std::string(140000, 'x')}, {"b", std::string(140000, 'x')}}},
      {.taints = {{"a", "1"}, {"a", "2"}}},
      {.taints = {{"a", "+"}}},
  };
  for (const Node& after : bad) EXPECT_FALSE(check_admissible({}, after));
  EXPECT_TRUE(check_admissible(bad[0], bad[0])) << "an administrator may bring any label";
}

TEST(MarkAtBirth, NeverNeedsItsFallbackForRulesOfOrdinarySize) {
  const char* keys[] = {"a", "b", "k8s.io/a", "node.kubernetes.io/a",
                        "$(metadata.annotations['a'])"};
  const char* values[] = {"", "1", "$(metadata.annotations['b'])", "$(metadata.labels['a'])-"};
  const char* texts[] = {"", "a", "two words", "kubernetes.io/role", "nodemark.io/ledger"};
  std::mt19937 random(1);
  const auto any = [&](const auto& choices) { return choices[random() % std::size(choices)]; };
  for (int round = 0; round < 500; ++round) {
    std::vector<MarkSpec> marks(4);
    for (MarkSpec& one : marks)
      one = mark(static_cast<MarkKind>(random() % 3), any(keys), any(values));
    const RuleSet rules = rules_with(marks);
    const Node node{.name = "n",
                    .labels = {{"a", "1"}},
                    .annotations = {{"a", any(texts)}, {"b", any(texts)}},
                    .taints = {{"a", "own", any(kEffects)}}};
    EXPECT_EQ(mark_at_birth({&rules}, node, Time(2h)).withheld.value_or(Error()).message, "")
        << round;
  }
}

}  // namespace
}  // namespace nodemark::webhook
