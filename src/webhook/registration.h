// The two webhook configurations, as they should be.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "net/url.h"
#include "webhook/admission.h"

namespace nodemark::webhook {

struct Hook {
  std::string_view kind, plural, name, path;
};
inline constexpr std::array kHooks{
    Hook{"MutatingWebhookConfiguration", "mutatingwebhookconfigurations", "nodes.nodemark.io",
         kMutatePath},
    Hook{"ValidatingWebhookConfiguration", "validatingwebhookconfigurations", "rules.nodemark.io",
         kValidatePath}};

// How the API server finds the webhook: at a URL, or else through a Service.
struct Registration {
  std::string name;  // Of the Secret and of both configurations.
  std::optional<net::Url> url;
  std::string service, service_namespace;
  std::vector<RuleCheck> checks;

  // What the API server expects in the certificate.
  std::string server_name() const;

  // `stored` is null if there is none. With a URL, all that nodemark sets is put right, and
  // selectors that others have added stay. With a Service, only the caBundle of the entries that
  // name it is, and null stays null.
  json::value configuration(const Hook& hook, const json::value& stored,
                            std::string_view bundle_pem) const;
};

// What the controller creates where nothing is stored.
json::object new_object(std::string_view api_version, std::string_view kind, std::string_view name);

}  // namespace nodemark::webhook
