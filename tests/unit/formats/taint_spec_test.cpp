#include "formats/taint_spec.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/text.h"

namespace nodemark {
namespace {

using testing::HasSubstr;

std::vector<std::string> arguments(std::string_view line) {
  const std::vector<std::string_view> parts = words(line);
  return {parts.begin(), parts.end()};
}

// The taints that the specs leave, or the error.
std::string outcome(std::string_view before, std::string_view specs, bool overwrite = false) {
  const auto taints = parse_taint_specs(arguments(specs)).and_then([&](const TaintEdit& edit) {
    return edit_taints(parse_taint_specs(arguments(before))->additions, edit, overwrite);
  });
  if (!taints) return taints.error().message;
  std::vector<std::string> texts;
  for (const Taint& taint : *taints) texts.push_back(to_string(taint));
  return join(texts, " ");
}

TEST(TaintSpec, EditsAsKubectlDoes) {
  const std::string_view before = "a=1:NoSchedule b:NoSchedule a=2:NoExecute";
  EXPECT_EQ(outcome("a:NoSchedule", "b=:NoExecute c=1:NoSchedule"),
            "b:NoExecute c=1:NoSchedule a:NoSchedule");
  EXPECT_EQ(outcome(before, "a-"), "b:NoSchedule");
  EXPECT_EQ(outcome(before, "a=other:NoExecute-"), "a=1:NoSchedule b:NoSchedule");
  EXPECT_EQ(outcome(before, "b=3:NoSchedule a:NoExecute-", true), "b=3:NoSchedule a=1:NoSchedule");
}

TEST(TaintSpec, SaysWhatIsWrong) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"k=v", R"(taint "k=v": write KEY=VALUE:EFFECT)"},
      {"k=v-", "write KEY=VALUE:EFFECT"},
      {"k=a=b:NoSchedule", "write KEY=VALUE:EFFECT"},
      {"k:noschedule", R"("noschedule" is not a taint effect)"},
      {"k=a/b:NoSchedule", "not a valid taint value"},
      {"=v:NoSchedule", "not a valid taint key"},
      {"k=1:NoSchedule k=2:NoSchedule", "taint k:NoSchedule is given twice"},
      {"k:NoSchedule k-", "both added and removed"},
      {"a=1:NoSchedule", "--overwrite"},
      {"a:NoExecute-", "has no taint a:NoExecute to remove"}};
  for (const auto& [specs, message] : cases) {
    EXPECT_THAT(outcome("a=1:NoSchedule", specs), HasSubstr(message)) << specs;
  }
}

TEST(TaintSpec, FindsTheNodesAmongTheArguments) {
  const auto nodes = [](std::string_view line, bool selected = false) {
    const auto parts = split_taint_arguments(arguments(line), selected);
    return parts ? join(parts->nodes, " ") : "refused";
  };
  EXPECT_EQ(nodes("n1 n2 n1 k-"), "n1 n2");
  EXPECT_EQ(nodes("nodes n1 k-"), "n1");
  EXPECT_EQ(nodes("node/n1 no/n2 k-"), "n1 n2");
  EXPECT_EQ(nodes("node k-"), "node");
  EXPECT_EQ(nodes("pods n1 k-"), "refused");
  EXPECT_EQ(nodes("nodes pods n1 k-"), "pods n1");
  EXPECT_EQ(nodes("node k-", true), "");
  EXPECT_EQ(nodes("n1 k-", true), "refused");
  for (const char* line : {"", "k-", "n1", "n1 k- n2", "pod/n1 k-", "node/ k-"}) {
    EXPECT_EQ(nodes(line), "refused") << line;
  }
}

RC_GTEST_PROP(TaintSpec, WhateverIsAddedCanBeRemovedByTheSameWord, ()) {
  const auto piece = rc::gen::element<std::string>("k", "a.b/", "=", ":", "-", "1", "");
  const std::string spec =
      join(*rc::gen::container<std::vector<std::string>>(3, piece), "") + ":NoExecute";
  const Result<TaintEdit> edit = parse_taint_specs(arguments(spec));
  RC_ASSERT(edit.has_value() == parse_taint_specs(arguments(spec + "-")).has_value());
  if (edit) RC_ASSERT(outcome(spec, spec + "-").empty());
}

}  // namespace
}  // namespace nodemark
