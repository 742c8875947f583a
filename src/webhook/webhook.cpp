#include "webhook/webhook.h"

#include "base/log.h"
#include "base/text.h"
#include "model/keys.h"
#include "webhook/keeper.h"

namespace nodemark::webhook {
namespace {

constexpr const char* kDefaultName = "nodemark-webhook";
constexpr const char* kDefaultAddress = ":9443";

Result<Registration> registration_of(const Flags& flags) {
  Registration registration{.name = flags.name.empty() ? kDefaultName : flags.name};
  registration.service = flags.service.empty() ? registration.name : flags.service;
  for (const auto& [flag, name] : {std::pair("--webhook-name", registration.name),
                                   std::pair("--webhook-service", registration.service)}) {
    if (!is_dns_subdomain(name)) {
      return fail(
          cat(flag, ": ", quote(name), " is not a name; use lower-case letters, digits and '-'"));
    }
  }
  if (flags.url.empty()) return registration;
  if (!flags.service.empty()) return fail("give --webhook-url or --webhook-service, not both");
  Result<net::Url> url = net::Url::parse(flags.url);
  if (!url) return fail(cat("--webhook-url: ", url.error().message));
  if (url->scheme != "https" || !url->query.empty() || !url->user.empty()) {
    return fail("--webhook-url: the API server takes only https, with no user and no query");
  }
  while (url->path.ends_with('/')) url->path.pop_back();
  registration.url = std::move(*url);
  return registration;
}

}  // namespace

Result<> Flags::check() const {
  return registration_of(*this).map([](const Registration&) {});
}

Result<std::unique_ptr<Webhook>> Webhook::start(kube::Api& api, const Flags& flags,
                                                Admission admission) {
  Result<Registration> registration = registration_of(flags);
  if (!registration) return pass_on(registration);
  registration->service_namespace = api.default_namespace();
  registration->checks = admission.checks;
  Result<net::Server> server = net::Server::listen(
      flags.listen.empty() ? kDefaultAddress : flags.listen, std::move(admission), true);
  if (!server) return fail(cat("--webhook-listen: ", server.error().message));
  log::info("serving the webhook", {{"port", server->port()}});
  const auto keeper = std::make_shared<Keeper>(api, std::move(*server), std::move(*registration));
  spawn(Keeper::run(keeper));
  return std::make_unique<Webhook>(keeper);
}

Webhook::~Webhook() { keeper_->stop(); }

std::vector<std::string> Webhook::troubles() const {
  if (keeper_->trouble().empty()) return {};
  return {keeper_->trouble()};
}

}  // namespace nodemark::webhook
