#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/system.h"
#include "kube/objects.h"
#include "kube/patch.h"
#include "kube/pods.h"
#include "kube/protobuf.h"
#include "kube/wire.h"
#include "model/keys.h"

namespace nodemark::kube {
namespace {

using testing::HasSubstr;

const Time kNoon = parse_time("2027-01-01T12:00:00Z").value_or(Time());

std::string fixture(std::string_view name) { return *read_file(cat(TEST_DATA, "/kube/", name)); }
std::string message(std::string_view name) { return std::string(*wire::unwrap(fixture(name))); }

TEST(Codec, ReadsTheSameNodeFromBothEncodings) {
  const Node node = *decode_node(message("node.pb"));
  EXPECT_EQ(node, *read_node(*parse_json(fixture("node.json"))));
  EXPECT_EQ(node.name, "n1");
  EXPECT_GT(node.version, 0);
  EXPECT_GT(node.birth.time, Time());
  EXPECT_EQ(node.labels.get("empty"), Atom());
  EXPECT_EQ(node.capacity.get("memory"), Atom("64Gi"));
  EXPECT_EQ(node.info.get("architecture"), Atom("amd64"));
  EXPECT_FALSE(node.info.get("kubeProxyVersion"));
  EXPECT_EQ(node.info.get("bootID"), node.info.boot_id);
  EXPECT_TRUE(node.unschedulable && node.ready() && !node.provider_id.empty());
  const std::vector<Taint> taints{{"gpu", "a100", Effect::kNoSchedule},
                                  {"soft", "", Effect::kPreferNoSchedule},
                                  {"gone", "", Effect::kNoExecute, kNoon}};
  EXPECT_EQ(node.taints, taints);
}

TEST(Codec, LeavesNoSpareCapacity) {
  const Result<Node> node = decode_node(message("node.pb"));
  EXPECT_EQ(node->taints.capacity(), node->taints.size());
  EXPECT_EQ(node->conditions.capacity(), node->conditions.size());
}

TEST(Codec, ReadsTheSamePodFromBothEncodings) {
  const Pod pod = *decode_pod(message("pod.pb"));
  EXPECT_EQ(pod, *read_pod(*parse_json(fixture("pod.json"))));
  EXPECT_EQ(to_string(pod.id), "default/web");
  EXPECT_EQ(pod.owner_kind, "ReplicaSet");
  EXPECT_EQ(pod.grace, 7s);
  EXPECT_EQ(pod.ready_since, kNoon);
  EXPECT_TRUE(pod.mirror && pod.has_empty_dir && pod.deleted_by && !pod.pending && !pod.finished);
  using Op = Toleration::Operator;
  const std::vector<Toleration> tolerations{{"now", Op::kEqual, "1", Effect::kNoExecute, 0},
                                            {"past", Op::kExists, "", Effect::kNoExecute, -5},
                                            {"", Op::kExists}};
  EXPECT_EQ(pod.tolerations, tolerations);
}

TEST(Codec, RefusesAMessageCutInsideAField) {
  const std::string whole = message("node.pb");
  std::size_t accepted = 0;
  for (std::size_t size = 0; size < whole.size(); ++size) {
    accepted += decode_node(whole.substr(0, size)).has_value();
  }
  EXPECT_EQ(accepted, 2) << "only the cuts after metadata and after spec leave a message";
}

RC_GTEST_PROP(Codec, ADamagedMessageGivesAnErrorOrANamedObject, (char byte)) {
  static const std::string kWhole = message("node.pb");
  std::string damaged = kWhole;
  damaged[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, damaged.size()))] = byte;
  const Result<Node> node = decode_node(damaged);
  RC_ASSERT((node ? !node->name.empty() : !node.error().message.empty()));
}

TEST(Codec, NamesTheNodeWithAnUnknownEffect) {
  const Result<Node> node = read_node(
      *parse_json(R"({"metadata":{"name":"n1"},"spec":{"taints":[{"key":"a","effect":"No"}]}})"));
  EXPECT_THAT(node.error().message, HasSubstr(R"(node "n1": "No" is not a taint effect)"));
}

TEST(Codec, ReadsADaemonSetsSelectors) {
  const DaemonSet set = *read_daemon_set(*parse_json(R"({
    "metadata": {"namespace": "sys", "name": "cni"},
    "spec": {
      "selector": {"matchLabels": {"app": "cni"}, "matchExpressions": [
        {"key": "a", "operator": "NotIn", "values": ["1", "2"]},
        {"key": "b", "operator": "Exists"}, {"key": "c", "operator": "DoesNotExist"}]},
      "template": {"spec": {"hostNetwork": true, "nodeSelector": {"os": "linux"},
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
          "nodeSelectorTerms": [
            {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]},
            {"matchExpressions": [{"key": "x", "operator": "Exists"},
                                  {"key": "y", "operator": "Gt", "values": ["many"]}]}]}}}}}}})"));
  EXPECT_EQ(pods_of(set).path, "/api/v1/namespaces/sys/pods");
  EXPECT_EQ(pods_of(set).label_selector, "app in (cni),a notin (1,2),b,!c");
  EXPECT_TRUE(set.host_network);
  EXPECT_EQ(set.nodes.labels, (StringMap{{"os", "linux"}}));
  const std::vector<Term> terms = set.nodes.terms.value_or(std::vector<Term>());
  ASSERT_EQ(terms.size(), 2);
  EXPECT_EQ(to_string(terms[0].at(0)), "metadata.name In [n1]");
  EXPECT_TRUE(terms[1].empty()) << "a term that does not parse matches nothing";
}

TEST(Codec, TellsAnEmptyBudgetSelectorFromNone) {
  const auto selects = [](std::string_view spec) {
    return read_budget(*parse_json(cat(R"({"metadata":{"name":"b"},"spec":)", spec, "}")))
        ->pod_selector.has_value();
  };
  EXPECT_TRUE(selects(R"({"selector":{}})"));
  EXPECT_FALSE(selects("{}"));
}

// Each operation as "op path value".
std::vector<std::string> operations(const Node& before, const Node& after) {
  const json::value patch = *parse_json(node_patch(before, after));
  std::vector<std::string> lines;
  for (const JsonView item : JsonView(patch).items()) {
    const json::value* value = item["value"].value();
    lines.push_back(cat(item["op"].text(), " ", item["path"].text(),
                        value != nullptr ? " " + json::serialize(*value) : ""));
  }
  return lines;
}

TEST(NodePatch, TestsWhatItReplaces) {
  struct Case {
    std::string name;
    Node before, after;
    std::vector<std::string> wanted;  // After the test of the uid.
  };
  const std::string no_annotations = "test /metadata/annotations null";
  const Case cases[] = {
      {"changes one label of several",
       {.labels = {{"a", "1"}, {"x/y", ""}}},
       {.labels = {{"a", "1"}, {"x/y", "2"}}},
       {R"(test /metadata/labels/x~1y "")", no_annotations, R"(add /metadata/labels/x~1y "2")"}},
      {"adds a map that is absent",
       {},
       {.annotations = {{"a", "1"}}},
       {no_annotations, R"(add /metadata/annotations {"a":"1"})"}},
      {"guards the ledger and the notices",
       {.annotations = {{"a", "1"}, {kLedgerAnnotation, "L"}}},
       {.annotations = {{kLedgerAnnotation, "L"}}},
       {R"(test /metadata/annotations/nodemark.io~1ledger "L")",
        "test /metadata/annotations/nodemark.io~1ledger-extension null",
        "test /metadata/annotations/nodemark.io~1notices null",
        R"(test /metadata/annotations/a "1")", "remove /metadata/annotations/a"}},
      {"adds the first taint and cordons",
       {},
       {.taints = {{"a", "1"}}, .unschedulable = true},
       {no_annotations, "test /spec/taints null", "test /spec/unschedulable null",
        R"(add /spec/taints [{"key":"a","value":"1","effect":"NoSchedule"}])",
        "add /spec/unschedulable true"}},
      {"removes the last taint and uncordons",
       {.taints = {{"a", "", Effect::kNoExecute, kNoon}}, .unschedulable = true},
       {},
       {no_annotations,
        R"(test /spec/taints [{"key":"a","effect":"NoExecute","timeAdded":"2027-01-01T12:00:00Z"}])",
        "test /spec/unschedulable true", "remove /spec/taints", "remove /spec/unschedulable"}},
  };
  for (Case c : cases) {
    SCOPED_TRACE(c.name);
    EXPECT_THAT(node_patch(c.before, c.after), testing::Not(HasSubstr("test"))) << "at admission";
    c.before.uid = "u";
    c.wanted.insert(c.wanted.begin(), R"(test /metadata/uid "u")");
    EXPECT_EQ(operations(c.before, c.after), c.wanted);
    EXPECT_EQ(node_patch(c.before, c.before), "");
  }
}

TEST(NodePatch, SpellsTextAsTheServerDoes) {
  const std::string sent = fixture("node.json");
  const std::string key = R"("example.com/awkward":)";
  const std::size_t start = sent.find(key) + key.size();
  const std::string spelling = sent.substr(start, sent.find(R"(",")", start) + 1 - start);
  ASSERT_THAT(spelling, HasSubstr("\\u2028"));
  const Node before = *decode_node(message("node.pb"));
  Node after = before;
  after.annotations.set("example.com/awkward", Atom("a\xff\xe2\x80"));
  EXPECT_THAT(node_patch(before, after), HasSubstr(spelling));
  EXPECT_THAT(node_patch(before, after), HasSubstr(R"("a\ufffd\ufffd\ufffd")"));
}

TEST(NodePatch, StaysUnderTheServersLimitOfOperations) {
  for (const int keys : {2000, 2001, 6000}) {
    const Node before{.uid = "u", .labels = {{"a", ""}}, .annotations = {{"a", ""}}};
    Node after = before;
    for (int i = 0; i < keys; ++i) after.labels.set(cat("k", 10000 + i), Atom("v"));
    after.annotations = after.labels;
    EXPECT_LT(operations(before, after).size(), 10000) << keys;
  }
}

}  // namespace
}  // namespace nodemark::kube
