#include "formats/convert.h"

#include <random>

#include "formats/export.h"
#include "formats/labeltainter.h"
#include "formats/support.h"

namespace nodemark {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Draws from few keys and values, so that rules and nodes often meet.
class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  bool one_in(unsigned chances) { return random_() % chances == 0; }
  std::string any(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  std::string key() { return any({"a", "b", "c", "example.com/d"}); }
  std::string value() { return any({"", "1", "1.10", "true"}); }
  Effect effect() { return kEffects.at(random_() % kEffects.size()); }

  template <typename Make>
  std::string several(Make make, std::string_view separator = ", ") {
    std::vector<std::string> parts(random_() % 3);
    std::ranges::generate(parts, make);
    return join(parts, separator);
  }

  Node node(const std::string& name) {
    Node node{.name = name, .uid = "u"};
    for (int i = 0; i < 3; ++i) {
      const Atom label = key(), annotation = key(), taint = key();
      node.labels.set(label, Atom(value()));
      if (one_in(2)) node.annotations.set(annotation, Atom(value()));
      const MarkKey tainted = MarkKey::taint(taint, effect());
      if (one_in(2)) set_mark(node, tainted, Atom(value()));
    }
    return node;
  }

  std::string section() {
    const auto taint = [&] {
      return cat("{key: ", key(), ", value: '", value(), "', effect: ", to_string(effect()), "}");
    };
    return cat("{labels: {", several([&] { return cat(key(), ": '", value(), "'"); }),
               "}, annotations: {", key(), ": '", any({"x", "$(metadata.name)", "$$(", "a: #"}),
               "'}, taints: [", several(taint), "], unschedulable: ", any({"no", "no", "yes"}),
               "}");
  }

  std::string terms() {
    const auto expression = [&] {
      return cat("{key: ", key(), ", operator: ",
                 any({"Exists", "DoesNotExist", "In, values: ['1', '']", "NotIn, values: ['true']",
                      "Gt, values: ['0']", "Lt, values: ['2']"}),
                 "}");
    };
    return several([&] { return cat("{matchExpressions: [", several(expression), "]}"); });
  }

  FileRule labeler(const std::string& name) {
    const RuleKind& kind = one_in(3) ? kLabeler : kNodeLabeler;
    std::string spec = cat("nodeSelectorTerms: [", terms(), "], merge: ", section());
    if (one_in(10)) spec += ", dryRun: true";
    if (&kind == &kNodeLabeler && one_in(2)) spec += cat(", overwrite: ", section());
    if (&kind == &kNodeLabeler && one_in(3)) {
      spec += cat(", nodeNamePatterns: ['", any({"1", "^n", "2$", "^1"}), "']");
    }
    const json::value object =
        parse_yaml(cat("{metadata: {name: ", name, "}, spec: {", spec, "}}")).value();
    const CompiledRule compiled = compile_rule(kind, object);
    EXPECT_THAT(texts(compiled.problems), IsEmpty()) << spec;
    return {compiled.rule, name, {}, &kind, object};
  }

  std::vector<FileRule> labeltainter() {
    const Labeltainter settings = read_labeltainter([&](const std::string& variable) {
      const auto item = [&] {
        const std::string pair = cat(key(), "=", value());
        return variable == "CUSTOM_TAINTS" ? cat(pair, ":", to_string(effect())) : pair;
      };
      return variable == "DRY_RUN" ? "false" : several(item, " ");
    });
    std::vector<FileRule> rules;
    rules.reserve(settings.items.size());
    for (const LabeltainterItem& item : settings.items) {
      rules.push_back({item.rule, std::string(split(item.rule.source, '/').back())});
    }
    return rules;
  }

 private:
  std::mt19937 random_;
};

// By way of their text, as a user's would go.
std::vector<Rule> read_back(const std::vector<json::value>& objects) {
  std::vector<Rule> rules;
  for (const json::value& object : objects) {
    const CompiledRule compiled = compile_rule(kNodeRule, parse_yaml(to_yaml(object)).value());
    EXPECT_THAT(texts(compiled.problems), IsEmpty()) << to_yaml(object);
    rules.push_back(compiled.rule);
  }
  return rules;
}

bool has_a_key_twice(const Node& node) {
  return std::ranges::any_of(node.taints, [&](const Taint& taint) {
    return std::ranges::count(node.taints, taint.key, &Taint::key) > 1;
  });
}

TEST(Convert, PlansTheSameMarksOrReportsTheDifference) {
  int changed = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    Dice dice(seed);
    std::vector<FileRule> older{dice.labeler("p")};
    if (seed % 3 == 1) older.push_back(dice.labeler("q"));
    if (seed % 9 == 2) older = dice.labeltainter();
    std::vector<Rule> before;
    before.reserve(older.size());
    for (const FileRule& given : older) before.push_back(given.rule);
    const Conversion conversion = convert_rules(older);
    ASSERT_THAT(texts(conversion.problems), IsEmpty());
    const std::vector<Rule> after = read_back(conversion.objects);
    for (const char* name : {"n1", "n2", "m12"}) {
      const Node node = dice.node(name);
      // For one object, a warning about taints holds only on the nodes that it describes.
      const auto applies = [&](const Finding& warning) {
        return warning.problem.field != "spec.overwrite.taints" || older.size() > 1 ||
               has_a_key_twice(node);
      };
      if (std::ranges::any_of(conversion.warnings, applies)) continue;
      ASSERT_EQ(marks_after(before, node), marks_after(after, node)) << "seed " << seed;
      changed += marks_after(before, node) != marks_after({}, node) ? 1 : 0;
    }
  }
  EXPECT_GT(changed, 800);
}

TEST(Convert, KeepsObjectsOfOneNameApartAndReportsAPick) {
  std::vector<FileRule> older;
  older.push_back({compile_spec(kLabeler, "").rule, "r", {}, &kLabeler});
  older.push_back({compile_spec(kNodeLabeler, "size: 2").rule, "r", {}, &kNodeLabeler});
  const Conversion conversion = convert_rules(older);
  const std::vector<Rule> rules = read_back(conversion.objects);
  EXPECT_NE(rules.at(0).source, rules.at(1).source);
  EXPECT_EQ(rules.at(1).pick.value_or(Pick()).count, Amount{2});
  EXPECT_THAT(texts(conversion.warnings),
              ElementsAre(HasSubstr("is taken"), HasSubstr("spec.size")));
}

TEST(Export, ChangesNoNodeAndMarksEachReplacementAlike) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    Dice dice(seed);
    std::vector<Node> nodes;
    for (int i = 0; i < 6; ++i) {
      nodes.push_back(i > 0 && dice.one_in(2) ? nodes.back() : dice.node(""));
      nodes.back().name = cat("n", i);
      if (dice.one_in(2)) nodes.back().labels.set("pool", Atom(dice.any({"x", "z"})));
    }
    const auto rules = read_back(export_marks(nodes, {.globs = {"?", "example.com/*"}}).objects);
    for (const Node& node : nodes) {
      Node replacement{.name = node.name, .uid = "v"};
      replacement.labels.set("pool", node.labels.get("pool"));
      ASSERT_EQ(marks_after(rules, node), marks_after({}, node)) << "seed " << seed;
      ASSERT_EQ(marks_after(rules, replacement), marks_after({}, node)) << "seed " << seed;
    }
  }
}

TEST(Export, SelectsByPoolAndLeavesOutWhatOthersManage) {
  const Atom pool = "eks.amazonaws.com/nodegroup";
  std::vector<Node> nodes{
      {.name = "a",
       .labels = {{pool, "gpu"}},
       .taints = {{"gpu"}, {"node.kubernetes.io/not-ready"}}},
      {.name = "b", .labels = {{pool, "web"}}, .taints = {{"ToBeDeletedByClusterAutoscaler"}}}};
  const Rule stored = compile_spec(kNodeRule, "nodes: {all: true}, set: {labels: {team: x}}").rule;
  nodes[1] = plan_node(RuleSet({stored}), nodes[1], {}).after;
  const Export exported = export_marks(nodes, {.globs = {"[!e]*"}});
  EXPECT_THAT(marks_after(read_back(exported.objects), {.name = "new", .labels = {{pool, "gpu"}}}),
              ElementsAre("eks.amazonaws.com/nodegroup=gpu", "gpu:NoSchedule"));
  EXPECT_EQ(exported.objects.size(), 1);
  EXPECT_THAT(exported.warnings,
              ElementsAre(HasSubstr("not-ready"), HasSubstr("holds: label team")));
}

}  // namespace
}  // namespace nodemark
