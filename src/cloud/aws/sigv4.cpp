#include "cloud/aws/sigv4.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <map>

#include "base/encoding.h"
#include "base/text.h"
#include "cloud/payload.h"

namespace nodemark::cloud::aws {
namespace {

std::string hmac(std::string_view key, std::string_view text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

}  // namespace

void sign(net::Request& request, std::string_view host, std::string_view region,
          std::string_view service, const Credentials& credentials, Time now) {
  const std::string timestamp = format_time_as(now, "%Y%m%dT%H%M%SZ");
  request.headers.emplace_back("X-Amz-Date", timestamp);
  if (!credentials.token.empty()) {
    request.headers.emplace_back("X-Amz-Security-Token", credentials.token);
  }
  std::map<std::string, std::string_view> headers{{"host", host}};
  for (const auto& [name, value] : request.headers) headers[to_lower(name)] = trim(value);
  std::string canonical = cat(request.method, "\n", request.target, "\n\n");
  std::vector<std::string_view> names;
  for (const auto& [name, value] : headers) {
    canonical += cat(name, ":", value, "\n");
    names.push_back(name);
  }
  const std::string signed_names = join(names, ";");
  canonical += cat("\n", signed_names, "\n", hex_encode(sha256(request.body)));

  const std::string scope = cat(timestamp.substr(0, 8), "/", region, "/", service, "/aws4_request");
  std::string key = cat("AWS4", credentials.secret);
  for (const std::string_view part : split(scope, '/')) key = hmac(key, part);
  const std::string signature = hex_encode(hmac(
      key, cat("AWS4-HMAC-SHA256\n", timestamp, "\n", scope, "\n", hex_encode(sha256(canonical)))));
  request.headers.emplace_back("Authorization",
                               cat("AWS4-HMAC-SHA256 Credential=", credentials.key_id, "/", scope,
                                   ", SignedHeaders=", signed_names, ", Signature=", signature));
}

}  // namespace nodemark::cloud::aws
