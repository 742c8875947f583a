#include "formats/rule_files.h"

#include <filesystem>
#include <fstream>

#include "formats/support.h"

namespace nodemark {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string rule(std::string_view name) {
  return cat("apiVersion: nodemark.io/v1\nkind: NodeRule\nmetadata: {name: ", name,
             "}\nspec:\n  nodes: {all: true}\n");
}

class RuleFilesTest : public testing::Test {
 protected:
  RuleFilesTest() : folder_((fs::temp_directory_path() / "nodemark-XXXXXX").native()) {
    EXPECT_NE(mkdtemp(folder_.data()), nullptr);
  }
  ~RuleFilesTest() override { fs::remove_all(folder_); }

  std::string write(std::string_view name, std::string_view text) {
    const fs::path path = fs::path(folder_) / name;
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text;
    return path;
  }

  std::vector<std::string> problems_in(std::string_view text) {
    return texts(read_rule_files(std::vector{write("r.yaml", text)}).problems);
  }

  std::string folder_;
};

TEST_F(RuleFilesTest, ReadsAFolderAsKubectlDoes) {
  write("b.yml", cat(rule("b"), "---\napiVersion: apps/v1\nkind: Deployment\nspec: {on: 1}\n"));
  const std::string again = write("a.yaml", rule("a"));
  write("c.json", R"({"apiVersion": "v1", "items": [{"apiVersion": "labeler.barpilot.io/v1alpha1",
        "kind": "Labeler", "metadata": {"name": "c"}}], "kind": "List"})");
  write("d.yaml", "{apiVersion: v1, kind: ConfigMap, data: {CUSTOM_TAINTS: 'd:NoSchedule'}}");
  write("kustomization.yaml", "resources: [a.yaml]");
  write("README.md", ": not YAML :");
  write("retired/e.yaml", rule("e"));
  const RuleFiles files = read_rule_files(std::vector{folder_, again});
  EXPECT_THAT(texts(files.problems), IsEmpty());
  EXPECT_THAT(texts(files.warnings), ElementsAre(HasSubstr("retired: this subfolder is not read")));
  std::vector<std::string> sources;
  sources.reserve(files.rules.size());
  for (const FileRule& found : files.rules) sources.push_back(found.rule.source.str());
  EXPECT_THAT(sources, ElementsAre("NodeRule/a", "NodeRule/b", "Labeler/c",
                                   testing::StartsWith("Agent/noschedule-d-")));
}

TEST_F(RuleFilesTest, ReportsEveryMistakeWithFileLineAndField) {
  EXPECT_THAT(
      problems_in(cat(rule("a"), R"(  set:
    taints:
      - {key: a, effect: NoSchedule}
      - key: b
    labels:
      example.com/v: 1.10
      on: x
---
)",
                      rule("b"), "  drian: true\n")),
      ElementsAre(HasSubstr("r.yaml:9: NodeRule \"a\": spec.set.taints[1].effect: is required"),
                  HasSubstr("r.yaml:11: NodeRule \"a\": spec.set.labels['example.com/v']: must be"),
                  HasSubstr("r.yaml:12: NodeRule \"a\": put the key \"on\" in quotes"),
                  HasSubstr("r.yaml:19: NodeRule \"b\": spec.drian: is not a known field")));
}

TEST_F(RuleFilesTest, NothingMeantAsARuleIsPassedOver) {
  const std::pair<std::string, const char*> cases[] = {
      {"apiVersion: nodemark.io/v1\nkind: NodeRules", ":2: NodeRules: kind: \"NodeRules\" is not"},
      {"apiVersion: nodemark.io/v2\nkind: NodeRule", "did you mean nodemark.io/v1?"},
      {"apiVersion: nodmark.io/v1\nkind: NodeRule", "did you mean nodemark.io/v1?"},
      {"apiVersion: v1\nkind: NodeRule", "did you mean nodemark.io/v1?"},
      {"kind: NodeRule", "apiVersion: is required"},
      {"apiVersion: nodemark.io/v1", "kind: is required"},
      {"- a", "not a Kubernetes object"},
      {"apiVersion: v1\nitems: []", "cut short"},
      {cat(rule("a"), "  nodes: {all: true}"), ":6: NodeRule \"a\": \"nodes\" is given twice"},
      {cat(rule("a"), "---\n", rule("a")), "NodeRule/a is already defined at"},
      {rule("Capital"), "not a valid name"},
      {rule("a, lables: {}"), "did you mean labels?"},
      {"{apiVersion: v1, kind: ConfigMap, data: {CUSTOM_TAINTS: '', DRY_RUN: true}}",
       "data.DRY_RUN: must be a string"},
      {"# nothing\n", "holds no NodeRule"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(problems_in(text), ElementsAre(HasSubstr(cause))) << text;
  }
}

TEST_F(RuleFilesTest, TheWrongFileAltogetherGivesABoundedReport) {
  const std::vector<std::string> problems =
      problems_in(join(std::vector<std::string>(5000, R"({"a": 1})"), "\n"));
  EXPECT_EQ(problems.size(), 1001);
  EXPECT_THAT(problems.back(), HasSubstr("further mistakes are not shown"));
}

TEST_F(RuleFilesTest, AnUnreadableFileDoesNotHideTheOthersMistakes) {
  const RuleFiles files = read_rule_files(std::vector{
      folder_ + "/absent", write("a.yaml", "a: [\n"), write("b.yaml", rule("\"\\e\""))});
  EXPECT_THAT(texts(files.problems), ElementsAre(HasSubstr("absent: cannot read: No such file"),
                                                 HasSubstr("a.yaml:2: not valid YAML"),
                                                 HasSubstr("\"\\x1b\" is not a valid")));
}

}  // namespace
}  // namespace nodemark
