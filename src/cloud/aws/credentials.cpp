#include "cloud/aws/credentials.h"

#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "cloud/aws/imds.h"
#include "cloud/aws/wire.h"

namespace nodemark::cloud::aws {
namespace {

constexpr Duration kTimeout = 10s;
constexpr Duration kRenewAhead = 10min;
constexpr Duration kRereadFile = 5min;
constexpr Duration kLeastPause = 1s;  // Between two fetches.

Result<Credentials> checked(Credentials credentials, std::string_view source) {
  if (credentials.key_id.empty() || credentials.secret.empty()) {
    return fail(cat(source, " gave no AWS keys"));
  }
  return credentials;
}

Result<Credentials> parse_json_credentials(std::string_view body, std::string_view source) {
  const json::value document = parse_json(body).value_or(nullptr);
  const JsonView keys(document);
  return checked({keys["AccessKeyId"].string(), keys["SecretAccessKey"].string(),
                  keys["Token"].string(), keys["Expiration"].time()},
                 source);
}

// The token and the keys may cross no network in the clear.
bool is_safe_for_keys(const net::Url& url) {
  const bool loopback = url.host.starts_with("127.") &&
                        url.host.find_first_not_of("0123456789.") == std::string::npos;
  return url.scheme == "https" || loopback || url.host == "localhost" || url.host == "::1" ||
         url.host == "169.254.170.2" || url.host == "169.254.170.23" || url.host == "fd00:ec2::23";
}

}  // namespace

std::optional<Credentials> parse_shared_file(std::string_view text, std::string_view profile) {
  Credentials credentials;
  bool inside = false;
  for (const std::string_view raw : split(text, '\n')) {
    const std::string_view line = trim(raw);
    if (line.starts_with('[')) inside = trim(line.substr(1, line.find(']') - 1)) == profile;
    const std::size_t equals = line.find('=');
    if (!inside || equals == std::string_view::npos) continue;
    const std::string key = to_lower(trim(line.substr(0, equals)));
    const std::string_view value = trim(line.substr(equals + 1));
    if (key == "aws_access_key_id") credentials.key_id = value;
    if (key == "aws_secret_access_key") credentials.secret = value;
    if (key == "aws_session_token") credentials.token = value;
  }
  if (credentials.key_id.empty() || credentials.secret.empty()) return std::nullopt;
  return credentials;
}

Task<Result<Credentials>> CredentialChain::get() {
  const auto usable = [this] { return held_ && (!held_->expires || *held_->expires > wall_now()); };
  while (fetching_ && !usable()) co_await fetch_ended_.wait();
  if (fetching_ || wall_now() < renew_at_) co_return held_;

  fetching_ = true;
  Result<Credentials> fresh = co_await fetch();
  fetched_ = wall_now();
  renew_at_ = fetched_ + kLeastPause;
  if (fresh) {
    const Duration left = fresh->expires ? *fresh->expires - fetched_ : 2 * kRereadFile;
    renew_at_ = fetched_ + std::max({left - kRenewAhead, left / 2, kLeastPause});
  }
  if (fresh || !usable()) {
    held_ = std::move(fresh);
  } else {
    log::warn("cannot renew the AWS credentials yet", {{"error", fresh.error().message}});
  }
  fetching_ = false;
  fetch_ended_.notify_all();
  co_return held_;
}

void CredentialChain::doubt() { renew_at_ = std::min(renew_at_, fetched_ + kLeastPause); }

Task<Result<Credentials>> CredentialChain::fetch() {
  const auto variable = [this](const char* name) { return environment_(name).value_or(""); };
  if (const std::string key_id = variable("AWS_ACCESS_KEY_ID"); !key_id.empty()) {
    const Credentials keys{std::string(trim(key_id)),
                           std::string(trim(variable("AWS_SECRET_ACCESS_KEY"))),
                           std::string(trim(variable("AWS_SESSION_TOKEN")))};
    co_return checked(keys, "AWS_SECRET_ACCESS_KEY");
  }
  const std::string role = variable("AWS_ROLE_ARN");
  const std::string token_file = variable("AWS_WEB_IDENTITY_TOKEN_FILE");
  if (!role.empty() && !token_file.empty()) co_return co_await from_web_identity(role, token_file);
  if (const std::optional<Credentials> keys = from_shared_file()) co_return *keys;
  std::string container = variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  if (const std::string path = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); !path.empty()) {
    container = cat("http://169.254.170.2", path);
  }
  if (!container.empty()) co_return co_await from_container(container);
  constexpr std::string_view kNone =
      "no AWS credentials: give the pod a role (IRSA or Pod Identity), or set AWS_ACCESS_KEY_ID";
  if (parse_boolean(variable("AWS_EC2_METADATA_DISABLED")) == true) co_return fail(cat(kNone));
  const Result<Credentials> keys = co_await from_instance_role();
  if (!keys) co_return fail(cat(kNone, "; the instance's role: ", keys.error().message));
  co_return keys;
}

std::optional<Credentials> CredentialChain::from_shared_file() const {
  const std::string path = environment_("AWS_SHARED_CREDENTIALS_FILE")
                               .value_or(environment_("HOME").value_or("") + "/.aws/credentials");
  return parse_shared_file(read_file(path).value_or(""),
                           environment_("AWS_PROFILE").value_or("default"));
}

Task<Result<Credentials>> CredentialChain::from_web_identity(std::string role,
                                                             std::string token_file) {
  constexpr std::string_view kAction = "AssumeRoleWithWebIdentity";
  const Result<std::string> file = read_file(token_file);
  if (!file) co_return pass_on(file);
  Result<Endpoint> sts = Endpoint::open_remote(sts_url_);
  if (!sts) co_return pass_on(sts);
  const std::string session = environment_("AWS_ROLE_SESSION_NAME").value_or("nodemark");
  const Parameters parameters{
      {"RoleArn", role}, {"RoleSessionName", session}, {"WebIdentityToken", trim(*file)}};
  net::Request request = form_request(kSts, kAction, parameters);
  request.target = sts->url().target();
  const Result<net::Response> reply = co_await sts->send(std::move(request), kTimeout);
  if (!reply) co_return fail(cat("sts:", kAction, ": ", reply.error().message));
  if (reply->status != 200)
    co_return fail(read_failure(*reply, kSts, kAction, trim(*file)).message);
  const auto field = [&](const char* name) {
    return xml_text(reply->body, cat("Credentials/", name));
  };
  const Credentials keys{field("AccessKeyId"), field("SecretAccessKey"), field("SessionToken"),
                         parse_time(field("Expiration"))};
  co_return checked(keys, "STS");
}

Task<Result<Credentials>> CredentialChain::from_container(std::string url) {
  constexpr std::string_view kSource = "the container credentials endpoint";
  Result<Endpoint> endpoint = Endpoint::open(url);
  if (!endpoint) co_return fail(cat(kSource, ": ", endpoint.error().message));
  if (!is_safe_for_keys(endpoint->url())) co_return fail(cat(kSource, " must use https"));
  Result<std::string> token = environment_("AWS_CONTAINER_AUTHORIZATION_TOKEN").value_or("");
  if (const auto file = environment_("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")) {
    token = read_file(*file);
  }
  if (!token) co_return pass_on(token);
  net::Request request{.target = endpoint->url().target()};
  if (!token->empty()) request.headers.emplace_back("Authorization", trim(*token));
  const Result<net::Response> reply = co_await endpoint->send(std::move(request), kTimeout);
  if (!reply) co_return fail(cat(kSource, ": ", reply.error().message));
  if (reply->status != 200) co_return fail(cat(kSource, " answered ", reply->status));
  co_return parse_json_credentials(reply->body, kSource);
}

Task<Result<Credentials>> CredentialChain::from_instance_role() {
  constexpr std::string_view kRoles = "/latest/meta-data/iam/security-credentials/";
  Result<Endpoint> endpoint = Endpoint::metadata(
      metadata_url_.empty() ? environment_("AWS_EC2_METADATA_SERVICE_ENDPOINT").value_or("")
                            : metadata_url_);
  if (!endpoint) co_return pass_on(endpoint);
  Imds imds(std::move(*endpoint));
  const auto roles = co_await imds.get(kRoles);
  if (!roles) co_return pass_on(roles);
  if (!*roles || words(**roles).empty()) co_return fail("it has none");
  const std::string path = cat(kRoles, net::percent_encode(words(**roles).front()));
  const auto body = co_await imds.get(path);
  if (!body) co_return pass_on(body);
  co_return parse_json_credentials(body->value_or(""), "the metadata service");
}

}  // namespace nodemark::cloud::aws
