#include "webhook/keeper.h"

#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"

namespace nodemark::webhook {
namespace {

// API servers learn of a caBundle through a watch, within milliseconds.
constexpr Duration kSettleTime = 5s;
constexpr Duration kRecheck = 10min;
constexpr Duration kFirstPause = 250ms, kLongestPause = 30s;
constexpr int kWritesThatAreAFight = 8;

metrics::Gauge expiry("nodemark_webhook_certificate_expiry_timestamp_seconds",
                      "When the certificate that this replica serves expires.");

std::string collection_of(const Hook& hook) {
  return cat("/apis/admissionregistration.k8s.io/v1/", hook.plural);
}

}  // namespace

Keeper::Keeper(kube::Api& api, net::Server server, Registration registration)
    : api_(api),
      server_(std::move(server)),
      registration_(std::move(registration)),
      namespace_(api.default_namespace()) {}

std::string Keeper::secrets() const {
  return cat("/api/v1/namespaces/", net::percent_encode(namespace_), "/secrets");
}

bool Keeper::settled(const KeyRing& ring) const {
  return ring.current && ring.current->pem == published_ &&
         steady_now() >= published_at_ + kSettleTime;
}

// Null if there is none.
Task<kube::Reply<json::value>> Keeper::read(std::string collection) {
  const kube::Call call{.path = cat(collection, "/", registration_.name)};
  kube::Reply<json::value> object = co_await kube::call_json(api_, call);
  if (!object && object.error().code == 404) co_return json::value();
  co_return object;
}

// `wanted` carries the resourceVersion of `stored`.
Task<kube::Reply<>> Keeper::write(std::string collection, const json::value& stored,
                                  const json::value& wanted) {
  if (wanted == stored) co_return kube::Reply<>();
  const std::string path = cat(collection, "/", registration_.name);
  const kube::Call call{stored.is_null() ? "POST" : "PUT", stored.is_null() ? collection : path,
                        json::serialize(wanted)};
  const kube::Reply<std::string> reply = co_await api_.call(call);
  if (!reply) co_return pass_on(reply);
  wrote_ = true;
  log::info("set up the webhook", {{"object", path}});
  co_return kube::Reply<>();
}

Task<kube::Reply<KeyRing>> Keeper::renew_secret() {
  const kube::Reply<json::value> stored = co_await read(secrets());
  if (!stored) co_return pass_on(stored);
  KeyRing ring = KeyRing::read(JsonView(*stored)["data"]);
  ring = ring.renewed(registration_.server_name(), serving_, settled(ring), wall_now());
  json::value wanted = *stored;
  if (wanted.is_null()) wanted = new_object("v1", "Secret", registration_.name);
  ring.write(object_at(wanted.as_object(), "data"));
  const kube::Reply<> written = co_await write(secrets(), *stored, wanted);
  if (!written) co_return pass_on(written);
  co_return ring;
}

void Keeper::serve(const KeyRing& ring) {
  // Only a replica that has never served the new certificate has reason to wait.
  const bool on_current = serving_ && ring.current && serving_->pem == ring.current->pem;
  const net::Certificate* chosen =
      ring.to_serve(registration_.server_name(), on_current || settled(ring), wall_now());
  changing_over_ = ring.previous && chosen == &*ring.previous;
  if (!server_ || chosen == nullptr || (serving_ && serving_->pem == chosen->pem)) return;
  if (const Result<> set = server_->set_certificate(chosen->pem, chosen->key_pem); !set) {
    return warn_once("cannot serve the webhook's certificate", set.error().message);
  }
  serving_ = *chosen;
  expiry.set(to_seconds(chosen->not_after.time_since_epoch()));
}

// The configurations are read before the Secret. So if another replica renews in between, the
// bundle that this one writes is either the new one or refused as a conflict.
Task<kube::Reply<>> Keeper::reconcile() {
  std::vector<json::value> stored;
  for (const Hook& hook : kHooks) {
    kube::Reply<json::value> configuration = co_await read(collection_of(hook));
    if (!configuration) co_return pass_on(configuration);
    stored.push_back(std::move(*configuration));
  }
  kube::Reply<KeyRing> ring = co_await renew_secret();
  // Out of the cluster, nothing says that the kubeconfig's namespace exists.
  if (!ring && ring.error().code == 404 && ring.error().message.starts_with("namespaces ")) {
    log::info("keeping the webhook's Secret in kube-system", {{"missingNamespace", namespace_}});
    namespace_ = "kube-system";
    watches_.clear();
    ring = co_await renew_secret();
  }
  if (!ring) co_return pass_on(ring);
  serve(*ring);
  for (std::size_t i = 0; i < kHooks.size(); ++i) {
    const json::value wanted = registration_.configuration(kHooks[i], stored[i], ring->bundle());
    const kube::Reply<> written = co_await write(collection_of(kHooks[i]), stored[i], wanted);
    if (!written) co_return written;
  }
  // No entry is ours if a different bundle would change nothing.
  if (registration_.configuration(kHooks[0], stored[0], "") == stored[0]) {
    warn_once("the API server does not call the webhook",
              cat("no ", kHooks[0].kind, " called ", registration_.name, " names the Service ",
                  registration_.service_namespace, "/", registration_.service,
                  "; create one, or give --webhook-url"));
  }
  const std::string current = ring->current.value_or(net::Certificate()).pem;
  if (std::exchange(published_, current) != current) published_at_ = steady_now();
  co_return kube::Reply<>();
}

// A watch only says when to read again.
void Keeper::watch(const std::string& collection) {
  const auto note = [this] {
    changed_ = true;
    wake_.notify_all();
  };
  watches_.push_back(std::make_unique<kube::Watch>(
      api_, kube::Collection{collection, "metadata.name=" + registration_.name},
      kube::Watch::Handlers{.list_begins = [] {},
                            .object =
                                [note](kube::Watch::Event, std::string_view) {
                                  note();
                                  return Result<>();
                                },
                            .list_ends = note}));
}

void Keeper::warn_once(std::string_view message, const std::string& cause) {
  if (std::exchange(warned_, cause) != cause) log::warn(message, {{"error", cause}});
}

// After a round that succeeded. The pause that follows a write lets the API server take it in
// before this replica calls itself ready, and grows while another writer keeps undoing it.
Task<> Keeper::rest() {
  if (std::exchange(wrote_, false)) {
    const bool soon = steady_now() - std::exchange(written_at_, steady_now()) < 2 * kLongestPause;
    writes_in_a_row_ = soon ? writes_in_a_row_ + 1 : 1;
    if (writes_in_a_row_ >= kWritesThatAreAFight) {
      warn_once("another writer keeps changing the webhook's setup",
                "give every replica the same --webhook-url and namespace, and leave caBundle and "
                "the Secret's data out of what you apply");
    }
    co_await sleep_for(back_off(writes_in_a_row_, kFirstPause, kLongestPause));
  }
  trouble_.clear();
  if (changed_ || stopped_) co_return;
  co_await wake_.wait_for(changing_over_ ? kSettleTime : kRecheck);
}

Task<> Keeper::run(std::shared_ptr<Keeper> self) {
  for (int failures = 0; !self->stopped_;) {
    self->changed_ = false;
    const kube::Reply<> done = co_await self->reconcile();
    if (self->stopped_) break;
    if (done) {
      if (std::exchange(failures, 0) > 0) self->warned_.clear();
      if (self->watches_.empty()) {
        self->watch(self->secrets());
        for (const Hook& hook : kHooks) self->watch(collection_of(hook));
      }
      co_await self->rest();
      continue;
    }
    // A replica that has been set up goes on serving, and stays ready.
    const kube::Failure& failure = done.error();
    if (!self->trouble_.empty()) self->trouble_ = "cannot set up the webhook: " + failure.message;
    if (failure.code != 409) self->warn_once("cannot set up the webhook", failure.message);
    co_await sleep_for(back_off(++failures, 50ms, 5s));
  }
}

void Keeper::stop() {
  stopped_ = true;
  server_.reset();
  watches_.clear();
  wake_.notify_all();
}

}  // namespace nodemark::webhook
