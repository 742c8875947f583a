#include "kube/login.h"

#include "base/log.h"
#include "base/text.h"

namespace nodemark::kube {
namespace {

constexpr Duration kRereadFiles = 1min;
constexpr Duration kPluginLimit = 25s;  // Within a call's usual timeout.
constexpr Duration kPersonLimit = 5min;
constexpr Duration kExpiryMargin = 10s;
constexpr Duration kPluginPause = 1s;  // After it failed, or gave what is about to expire.

// Leaves `into` as it is if the kubeconfig has no such material.
Result<> load_into(std::string& into, const Material& material) {
  if (material.empty()) return {};
  const Result<std::string> text = material.file.empty() ? material.data : read_file(material.file);
  if (!text) return pass_on(text);
  into = trim(*text);
  if (into.empty()) {
    return fail(
        cat(material.file.empty() ? "a credential" : printable(material.file), " is empty"));
  }
  return {};
}

}  // namespace

Result<std::shared_ptr<Login>> Login::create(Config config) {
  auto login = std::make_shared<Login>();
  login->config_ = std::move(config);
  const Result<> loaded = login->load({});
  if (!loaded) return fail(cat(login->config_.origin, ": ", loaded.error().message));
  if (!login->config_.plugin) login->due_ = wall_now() + kRereadFiles;
  return login;
}

Result<> Login::load(const Credentials& from_plugin) {
  net::ClientOptions options{.server = config_.server,
                             .proxy = config_.proxy,
                             .server_name = config_.server_name,
                             .certificate_pem = from_plugin.certificate_pem,
                             .key_pem = from_plugin.key_pem,
                             // A page of 500 objects, each as large as real ones get.
                             .body_limit = std::size_t{256} << 20U};
  std::string token = from_plugin.token;
  Result<> loaded = load_into(options.ca_pem, config_.ca);
  if (loaded) loaded = load_into(options.certificate_pem, config_.certificate);
  if (loaded) loaded = load_into(options.key_pem, config_.key);
  if (loaded) loaded = load_into(token, config_.token);
  if (!loaded) return loaded;
  const bool same = session_ && options.ca_pem == options_.ca_pem &&
                    options.certificate_pem == options_.certificate_pem;
  const Result<net::Client> client = same ? session_->client : net::Client::create(options);
  if (!client) return pass_on(client);
  session_ = std::make_shared<Session>(Session{*client, std::move(token)});
  options_ = std::move(options);
  return {};
}

Task<> Login::renew(std::shared_ptr<Login> self) {
  const ExecPlugin& plugin = *self->config_.plugin;
  const Duration limit = plugin.interactive() ? kPersonLimit : kPluginLimit;
  const Result<Credentials> credentials = co_await run_plugin(plugin, limit);
  self->last_renewal_ = credentials ? self->load(*credentials) : pass_on(credentials);
  self->due_ = wall_now() + kPluginPause;
  if (self->last_renewal_) {
    self->due_ = std::max(self->due_, credentials->expires.value_or(Time::max()) - kExpiryMargin);
  }
  self->renewing_ = false;
  self->renewed_.notify_all();
}

Task<Result<std::shared_ptr<Session>>> Login::session(Duration timeout) {
  const bool due = wall_now() >= due_;
  if (due && !config_.plugin) {
    due_ = wall_now() + kRereadFiles;
    // Files caught in the middle of a rotation are no reason to drop credentials that work.
    if (const Result<> loaded = load({}); !loaded) {
      log::warn("keeping the previous credentials", {{"error", loaded.error().message}});
    }
  } else if (due) {
    if (!std::exchange(renewing_, true)) spawn(renew(shared_from_this()));
    co_await renewed_.wait_for(config_.plugin->interactive() ? Duration::max() : timeout);
    if (renewing_) {
      co_return fail(
          cat("the credential plugin ", printable(config_.plugin->command), " has not answered"));
    }
  }
  if (!last_renewal_) co_return pass_on(last_renewal_);
  co_return session_;
}

void Login::reject(const std::shared_ptr<Session>& refused) {
  if (refused == session_ && last_renewal_) due_ = Time::min();
}

}  // namespace nodemark::kube
