#include "net/url.h"

#include <arpa/inet.h>

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "base/text.h"

namespace nodemark::net {
namespace urls = boost::urls;
namespace {

std::uint16_t default_port(std::string_view scheme) {
  if (scheme == "https") return 443;
  if (scheme == "http") return 80;
  return scheme == "socks5" ? 1080 : 0;
}

std::string bracketed(const std::string& host) {
  return host.find(':') == std::string::npos ? host : cat("[", host, "]");
}

}  // namespace

Result<Url> Url::parse(std::string_view text) {
  const auto parsed = urls::parse_uri(text);
  if (!parsed || !parsed->has_authority()) return fail("not a URL such as https://HOST:PORT");
  Url url;
  url.scheme = to_lower(parsed->scheme());
  url.user = parsed->user();
  url.password = parsed->password();
  url.host = parsed->host_address();
  url.port = parsed->port().empty() ? default_port(url.scheme) : parsed->port_number();
  url.path = std::string_view(parsed->encoded_path());
  url.query = std::string_view(parsed->encoded_query());
  if (default_port(url.scheme) == 0) return fail("the URL must begin with https, http or socks5");
  if (url.host.empty() || !std::ranges::all_of(url.host, urls::unreserved_chars + ':')) {
    return fail("the URL has no valid host");
  }
  if (url.port == 0) return fail("the URL's port must be from 1 to 65535");
  return url;
}

std::string Url::host_and_port() const { return cat(bracketed(host), ":", port); }

std::string Url::authority() const {
  return port == default_port(scheme) ? bracketed(host) : host_and_port();
}

std::string Url::target() const {
  return cat(path.empty() ? "/" : path, query.empty() ? "" : "?", query);
}

std::string address_bytes(std::string_view text) {
  const std::string terminated(text);
  std::string bytes(16, '\0');
  if (inet_pton(AF_INET, terminated.c_str(), bytes.data()) == 1) return bytes.substr(0, 4);
  return inet_pton(AF_INET6, terminated.c_str(), bytes.data()) == 1 ? bytes : "";
}

std::string percent_encode(std::string_view text) {
  return urls::encode(text, urls::unreserved_chars);
}

}  // namespace nodemark::net
