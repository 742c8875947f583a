#include "formats/labeltainter.h"

#include <map>

#include "formats/support.h"
#include "model/keys.h"

namespace nodemark {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Variables = std::map<std::string, std::string>;

Labeltainter read(const Variables& variables) {
  return read_labeltainter([&](const std::string& name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  });
}

std::vector<std::string> taints_after(const Variables& variables, const Node& node) {
  const Labeltainter settings = read(variables);
  EXPECT_THAT(texts(settings.problems), IsEmpty());
  std::vector<Rule> rules;
  rules.reserve(settings.items.size());
  for (const LabeltainterItem& item : settings.items) rules.push_back(item.rule);
  std::vector<std::string> marks = marks_after(rules, node);
  std::erase_if(marks, [](const std::string& mark) { return mark.find(':') == std::string::npos; });
  return marks;
}

TEST(Labeltainter, TaintsByLabel) {
  const Node node{.name = "n1",
                  .labels = {{"axb/c", "1"}, {"pool", "gpu"}, {"role", ""}, {"tier", "a"}}};
  EXPECT_THAT(taints_after({{"TAINT_WITH_NOSCHEDULE_KEY", " pool\trole\n a.b/c Pool tier=b"},
                            {"TAINT_WITH_NOEXECUTE_KEYVALUE", "pool=gpu tier=A"},
                            {"TAINT_WITH_PREFERNOSCHEDULE_KEYVALUE", "tier= role"}},
                           node),
              ElementsAre("pool=gpu:NoExecute", "pool=gpu:NoSchedule", "role:NoSchedule",
                          "role:PreferNoSchedule", "tier=a:PreferNoSchedule"));
}

TEST(Labeltainter, TakesEverySpellingOfACustomTaint) {
  const Node node{.name = "n1", .taints = {{"x", "1"}, {"z"}, {"z", "", Effect::kNoExecute}}};
  EXPECT_THAT(taints_after({{"CUSTOM_TAINTS",
                             "a=b:NoSchedule c=:NoExecute d:e:NoSchedule "
                             "f:NoSchedule x=other:NoSchedule- z-"}},
                           node),
              ElementsAre("a=b:NoSchedule", "c:NoExecute", "d=e:NoSchedule", "f:NoSchedule"));
}

TEST(Labeltainter, NeverOverwritesAndTheEarlierItemWins) {
  const Node node{.name = "n1", .labels = {{"a", "label"}}, .taints = {{"c", "own"}}};
  EXPECT_THAT(taints_after({{"TAINT_WITH_NOSCHEDULE_KEYVALUE", "a"},
                            {"CUSTOM_TAINTS",
                             "a=1:NoSchedule b=2:NoSchedule b=1:NoSchedule c=1:NoSchedule"}},
                           node),
              ElementsAre("a=label:NoSchedule", "b=2:NoSchedule", "c=own:NoSchedule"));
}

TEST(Labeltainter, SourcesAreValidStableAndDistinct) {
  const std::string longest = cat(std::string(200, 'a'), ".io/", std::string(63, 'B'));
  const Labeltainter settings =
      read({{"TAINT_WITH_NOSCHEDULE_KEY", cat("a.b a_b A.b a.b= ", longest)},
            {"CUSTOM_TAINTS", "a.b:NoSchedule"}});
  ASSERT_EQ(settings.items.size(), 5);
  for (const LabeltainterItem& item : settings.items) {
    EXPECT_TRUE(is_dns_subdomain(split(item.rule.source, '/').at(1))) << item.rule.source.view();
  }
  EXPECT_EQ(settings.items[1].needs, "label a_b");
  EXPECT_EQ(settings.items[1].rule.source,
            read({{"TAINT_WITH_NOSCHEDULE_KEYVALUE", "a_b"}}).items.at(0).rule.source);
}

TEST(Labeltainter, DryRunTakesTheUsualSpellings) {
  for (const char* yes : {"true", "True", "TRUE", "1", "yes"}) {
    EXPECT_TRUE(
        read({{"DRY_RUN", yes}, {"CUSTOM_TAINTS", "a:NoSchedule"}}).items.at(0).rule.dry_run);
  }
  EXPECT_FALSE(read({{"DRY_RUN", "False"}}).dry_run);
}

TEST(Labeltainter, AMistakeNamesTheVariableAndLeavesNoRule) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"DRY_RUN", "maybe", "not true or false"},
      {"TAINT_WITH_NOEXECUTE_KEY", "a,b", "not commas"},
      {"TAINT_WITH_NOEXECUTE_KEY", "a*", "not a valid taint key"},
      {"TAINT_WITH_NOEXECUTE_KEYVALUE", "a=b=c", "not a valid taint value"},
      {"CUSTOM_TAINTS", "a=NoSchedule", "write key=value:Effect"},
      {"CUSTOM_TAINTS", "a", "write key=value:Effect"},
      {"CUSTOM_TAINTS", "a=b-", "write key=value:Effect"},
      {"CUSTOM_TAINTS", "a=b:noschedule", "not a taint effect"},
      {"CUSTOM_TAINTS", "node.kubernetes.io/unreachable:NoExecute", "Kubernetes manages"},
      {"CUSTOM_TAINTS", "good=x:NoSchedule-", "removes the taint that"}};
  for (const auto& [variable, value, cause] : cases) {
    const Labeltainter settings = read({{"TAINT_WITH_NOSCHEDULE_KEY", "good"}, {variable, value}});
    EXPECT_THAT(texts(settings.problems),
                ElementsAre(testing::AllOf(testing::StartsWith(variable), HasSubstr(cause))));
    EXPECT_TRUE(settings.items.empty());
  }
}

TEST(Labeltainter, ReportsTheEarlyNamesThatAreNotRead) {
  EXPECT_THAT(texts(read({{"TAINT_WITH_NOEXECUTE", "a"}}).ignored),
              ElementsAre(HasSubstr("did you mean TAINT_WITH_NOEXECUTE_KEY?")));
}

}  // namespace
}  // namespace nodemark
