#include "cloud/aws/imds.h"

#include "base/text.h"

namespace nodemark::cloud::aws {
namespace {

constexpr Duration kTimeout = 2s;
constexpr std::int64_t kTokenSeconds = 21600;
constexpr const char* kTtlHeader = "X-aws-ec2-metadata-token-ttl-seconds";

}  // namespace

Task<Result<>> Imds::renew_token() {
  token_.clear();
  net::Request request = endpoint_.request("/latest/api/token", {{kTtlHeader, cat(kTokenSeconds)}});
  request.method = "PUT";
  const Result<net::Response> reply = co_await endpoint_.send(std::move(request), kTimeout);
  if (!reply) {
    co_return fail(cat("no IMDSv2 token: ", reply.error().message,
                       "; off the host's network a pod ",
                       "gets none unless the instance's hop limit is 2, so use hostNetwork"));
  }
  const std::string_view token = trim(reply->body);
  if (reply->status != 200 || token.empty() || printable(token) != token) {
    co_return fail(cat("no IMDSv2 token: the metadata service answered ", reply->status));
  }
  const std::int64_t seconds =
      parse_integer(net::find_header(reply->headers, kTtlHeader)).value_or(kTokenSeconds);
  token_ = token;
  renew_at_ = steady_now() + std::clamp<std::int64_t>(seconds, 1, kTokenSeconds) * 900ms;
  co_return Result<>();
}

Task<Result<std::optional<std::string>>> Imds::get(std::string_view path) {
  for (bool renew = token_.empty() || steady_now() >= renew_at_;; renew = true) {
    if (renew) {
      if (const Result<> renewed = co_await renew_token(); !renewed) co_return pass_on(renewed);
    }
    net::Request request = endpoint_.request(path, {{"X-aws-ec2-metadata-token", token_}});
    Result<net::Response> reply = co_await endpoint_.send(std::move(request), kTimeout);
    if (renew || !reply || reply->status != 401) co_return body_if_found(std::move(reply));
  }
}

}  // namespace nodemark::cloud::aws
