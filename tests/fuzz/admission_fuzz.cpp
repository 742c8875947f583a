#include "base/encoding.h"
#include "base/yaml.h"
#include "control/rules/rule_checks.h"
#include "formats/rules.h"
#include "fuzz.h"

namespace nodemark {
namespace {

constexpr std::string_view kRule = R"yaml(
metadata: {name: r}
spec:
  nodes: {all: true}
  set:
    labels: {"copy/$(metadata.name)": "$(metadata.labels['pool'])"}
    taints: [{key: gpu, value: "$(status.capacity['memory'])", effect: NoExecute}]
  remove: {taints: [{key: old}]}
  gate: {taint: {key: wait}, conditions: [{type: Ready, status: "True"}]}
)yaml";

webhook::Knowledge knowledge(const Atom& /*node*/) {
  static const json::value kObject = parse_yaml(kRule).value();
  static const RuleSet kRules({compile_rule(kNodeRule, kObject).rule});
  return {&kRules};
}

// Null for an HTTP error.
json::value answer_to(std::string_view path, std::string_view body) {
  static const webhook::Admission kAdmission{knowledge, rule_checks()};
  const net::Response response = kAdmission({"POST", std::string(path), {}, std::string(body)});
  if (response.status != 200) return nullptr;
  const Result<json::value> review = parse_json(response.body);
  require(review.has_value(), "the answer is JSON");
  return review->at("response");
}

}  // namespace

void fuzz(std::string_view input) {
  (void)answer_to(webhook::kValidatePath, input);
  const json::value answer = answer_to(webhook::kMutatePath, input);
  if (answer.is_null()) return;
  require(JsonView(answer)["allowed"].is_true(), "no node is refused");
  const std::string patch = base64_decode(JsonView(answer)["patch"].text()).value_or("?");
  require(patch.empty() || parse_json(patch).has_value(), "the patch is JSON");
}

}  // namespace nodemark
