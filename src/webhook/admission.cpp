#include "webhook/admission.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "kube/objects.h"
#include "model/ledger.h"
#include "webhook/birth.h"

namespace nodemark::webhook {
namespace {

// Parsed, a value takes twenty times the room of its shortest text. A large node has 2,000.
constexpr std::ptrdiff_t kMostValues = 200'000;
constexpr std::size_t kMostMessages = 20;

metrics::Counter reviews("nodemark_webhook_requests_total",
                         "Admission requests, by webhook and result.");
metrics::Histogram latency("nodemark_webhook_duration_seconds",
                           "Time taken to answer an admission request.",
                           {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.01, 0.1, 1});

struct Decision {
  std::string_view result;  // For the metric.
  json::object fields;      // Of the response.
};

// A saved copy of a Node has nodemark's marks, and only its ledger says so. A kubelet restores
// none.
bool is_restored(const Node& node, JsonView user) {
  const Result<Ledger> ledger = read_ledger(node);
  return ledger && !ledger->uid.empty() && !user["username"].text().starts_with("system:node:");
}

Decision admit_node(const Admission& admission, JsonView request) {
  if (request["operation"].text() != "CREATE" || request["kind"]["kind"].text() != "Node") {
    return {"unchanged"};
  }
  Result<Node> node = kube::read_node(request["object"]);
  if (!node || is_restored(*node, request["userInfo"])) return {"deferred"};
  const Atom name = node->name;
  const Birthmarks marks = mark_at_birth(admission.knowledge(name), std::move(*node), wall_now());
  Decision decision{marks.patch.empty() ? "unchanged" : "patched"};
  if (marks.withheld) {
    decision.result = "deferred";
    log::warn("the controller will mark this node after it has registered",
              {{"node", name.view()}, {"error", marks.withheld->message}});
  } else if (marks.changes > 0 && !request["dryRun"].is_true()) {
    log::info("marked a registering node", {{"node", name.view()}, {"marks", marks.changes}});
  }
  if (!marks.patch.empty()) {
    decision.fields = {{"patchType", "JSONPatch"}, {"patch", base64_encode(marks.patch)}};
  }
  return decision;
}

// A rule that was stored while the webhook was down must still take labels and lose finalizers.
bool leaves_spec_alone(JsonView request) {
  const JsonView before = request["oldObject"]["spec"], after = request["object"]["spec"];
  return before && after ? *before.value() == *after.value()
                         : request["oldObject"] && !before && !after;
}

Decision admit_rule(const Admission& admission, JsonView request) {
  const JsonView resource = request["resource"];
  const auto kind = std::ranges::find_if(admission.checks, [&](const RuleCheck& check) {
    return check.group == resource["group"].text() && check.plural == resource["resource"].text();
  });
  if (kind == admission.checks.end() || !request["object"] || leaves_spec_alone(request)) {
    return {"allowed"};
  }
  Verdict verdict = kind->check(request["object"]);
  Decision decision{verdict.problems.empty() ? "allowed" : "refused"};
  verdict.warnings.resize(std::min(verdict.warnings.size(), kMostMessages));
  json::array warnings;
  for (const std::string& warning : verdict.warnings) warnings.emplace_back(printable(warning));
  if (!warnings.empty()) decision.fields["warnings"] = std::move(warnings);
  if (verdict.problems.empty()) return decision;
  if (const std::size_t count = verdict.problems.size(); count > kMostMessages) {
    verdict.problems.resize(kMostMessages);
    verdict.problems.push_back(cat("and ", count - kMostMessages, " more"));
  }
  decision.fields["allowed"] = false;
  decision.fields["status"] =
      json::object{{"code", 400}, {"message", join(verdict.problems, "\n")}};
  return decision;
}

Result<json::value> parse_review(std::string_view body) {
  const auto begins_value = [](char c) { return c == ',' || c == '[' || c == '{'; };
  if (std::ssize(body) > kMostValues && std::ranges::count_if(body, begins_value) > kMostValues) {
    return fail(cat("more than ", kMostValues, " JSON values"));
  }
  Result<json::value> review = parse_json(body);
  if (review && JsonView(*review)["request"]["uid"].text().empty()) {
    return fail("not an AdmissionReview: it has no request.uid");
  }
  return review;
}

}  // namespace

net::Response Admission::operator()(const net::Request& request) const {
  const SteadyTime start = steady_now();
  // Whatever comes before the path is that of the base URL.
  const std::string_view path = split(request.target, '?').front();
  const bool for_node = path.ends_with(kMutatePath);
  if (!for_node && !path.ends_with(kValidatePath)) return net::text_response(404, "not found");
  if (request.method != "POST") return net::text_response(405, "POST an AdmissionReview");
  const std::string_view webhook = for_node ? "nodes" : "rules";
  const Result<json::value> review = parse_review(request.body);
  if (!review) {
    reviews.add({{"webhook", webhook}, {"result", "malformed"}});
    return net::text_response(400, review.error().message);
  }

  const JsonView asked = JsonView(*review)["request"];
  Decision decision = for_node ? admit_node(*this, asked) : admit_rule(*this, asked);
  decision.fields["uid"] = asked["uid"].text();
  decision.fields.emplace("allowed", true);
  json::object answer{{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}};
  answer["response"] = std::move(decision.fields);
  net::Response response{200, {{"Content-Type", "application/json"}}, json::serialize(answer)};
  reviews.add({{"webhook", webhook}, {"result", decision.result}});
  latency.observe(to_seconds(steady_now() - start), {{"webhook", webhook}});
  return response;
}

}  // namespace nodemark::webhook
