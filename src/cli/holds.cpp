#include "cli/holds.h"

#include "base/text.h"
#include "cli/report_table.h"
#include "formats/rule_parts.h"
#include "model/keys.h"

namespace nodemark::cli {

json::object selector_for(std::span<const Atom> nodes) {
  json::object term, selector;
  term["matchFields"].emplace_array().push_back(
      json::object{{"key", "metadata.name"}, {"operator", "In"}, {"values", text_list(nodes)}});
  selector["nodeSelectorTerms"].emplace_array().push_back(std::move(term));
  return selector;
}

json::object rule_for(const HandHold& hold) {
  json::object disruption{{"maxNodes", hold.nodes.size()}};
  if (hold.delete_local_data) disruption["deleteLocalData"] = true;
  if (hold.allow_stranding) disruption["allowStranding"] = true;
  json::object spec{{"nodes", selector_for(hold.nodes)},
                    {hold.drain ? "drain" : "cordon", true},
                    {"disruption", std::move(disruption)}};
  if (hold.expires) spec["expires"] = format_time(*hold.expires);
  const json::object annotations{{kReasonAnnotation, hold.reason},
                                 {kAuthorAnnotation, hold.author}};
  return {
      {"apiVersion", kNodeRule.api_version()},
      {"kind", kNodeRule.kind},
      {"metadata", json::object{{"name", make_object_name(cat(kHandHoldPrefix, hold.nodes.front()),
                                                          join(hold.nodes, " "))},
                                {"annotations", annotations}}},
      {"spec", std::move(spec)}};
}

std::vector<Atom> nodes_held_by_hand(const StoredRule& stored) {
  const auto& terms = stored.compiled.rule.nodes.terms;
  if (!is_hand_hold(stored.compiled.rule.source) || stored.author.empty() || !terms ||
      terms->size() != 1 || terms->front().size() != 1)
    return {};
  const Requirement& test = terms->front().front();
  return test.path == FieldPath() && test.op == Operator::kIn ? test.values : std::vector<Atom>();
}

Task<kube::Reply<>> delete_rule(kube::Api& api, RuleAddress address,
                                std::optional<std::int64_t> generation) {
  constexpr int kMostAttempts = 10;
  for (int attempt = 1;; ++attempt) {
    kube::Call call{.path = address.path()};
    kube::Reply<json::value> reply = co_await kube::call_json(api, call);
    if (reply) {
      const JsonView metadata = JsonView(*reply)["metadata"];
      if (generation && metadata["generation"].integer() != generation) break;
      json::object options;
      object_at(options, "preconditions")["resourceVersion"] = metadata["resourceVersion"].text();
      call.method = "DELETE";
      call.body = json::serialize(options);
      reply = co_await kube::call_json(api, call);
    }
    if (reply || reply.error().code == 404) break;
    if (reply.error().code != 409 || attempt == kMostAttempts) co_return pass_on(reply);
  }
  co_return kube::Reply<>();
}

}  // namespace nodemark::cli
