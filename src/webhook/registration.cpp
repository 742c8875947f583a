#include "webhook/registration.h"

#include "base/encoding.h"
#include "base/text.h"

namespace nodemark::webhook {
namespace {

json::array list_of(std::string_view item) { return json::array(1, json::value(item)); }

json::object match(std::string_view group, std::string_view version, std::string_view plural,
                   json::array operations) {
  return {{"apiGroups", list_of(group)},
          {"apiVersions", list_of(version)},
          {"resources", list_of(plural)},
          {"operations", std::move(operations)},
          {"scope", "*"}};
}

json::array matches(const Hook& hook, std::span<const RuleCheck> checks) {
  json::array list;
  // Never UPDATE: a taint added to a kubelet's heartbeat would have the heartbeat refused.
  if (hook.path == kMutatePath) return json::array(1, match("", "v1", "nodes", list_of("CREATE")));
  for (const RuleCheck& check : checks) {
    list.push_back(match(check.group, check.version, check.plural, {"CREATE", "UPDATE"}));
  }
  return list;
}

json::object entry_for(const Hook& hook, JsonView stored) {
  for (const JsonView entry : stored["webhooks"].items()) {
    if (entry["name"].text() == hook.name) return entry.value()->as_object();
  }
  return {{"name", hook.name}};
}

}  // namespace

json::object new_object(std::string_view api_version, std::string_view kind,
                        std::string_view name) {
  const json::object labels{{"app.kubernetes.io/managed-by", "nodemark"}};
  return {{"apiVersion", api_version},
          {"kind", kind},
          {"metadata", json::object{{"name", name}, {"labels", labels}}}};
}

std::string Registration::server_name() const {
  return url ? url->host : cat(service, ".", service_namespace, ".svc");
}

json::value Registration::configuration(const Hook& hook, const json::value& stored,
                                        std::string_view bundle_pem) const {
  json::value wanted = stored;
  const std::string bundle = base64_encode(bundle_pem);
  if (!url) {
    const std::vector<JsonView> entries = JsonView(stored)["webhooks"].items();
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const JsonView target = entries[i]["clientConfig"]["service"];
      if (target["name"].text() == service && target["namespace"].text() == service_namespace) {
        wanted.at("webhooks").at(i).at("clientConfig").as_object()["caBundle"] = bundle;
      }
    }
    return wanted;
  }
  json::object entry = entry_for(hook, stored);
  entry["clientConfig"] = json::object{
      {"url", cat("https://", url->authority(), url->path, hook.path)}, {"caBundle", bundle}};
  entry["rules"] = matches(hook, checks);
  entry["failurePolicy"] = "Ignore";
  entry["sideEffects"] = "None";
  entry["timeoutSeconds"] = 2;
  entry["admissionReviewVersions"] = list_of("v1");
  if (wanted.is_null()) wanted = new_object("admissionregistration.k8s.io/v1", hook.kind, name);
  wanted.as_object()["webhooks"] = json::array(1, entry);
  return wanted;
}

}  // namespace nodemark::webhook
