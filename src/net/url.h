#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace nodemark::net {

struct Url {
  std::string scheme;  // In lower case.
  std::string user, password;
  std::string host;        // An IPv6 address comes without brackets.
  std::uint16_t port = 0;  // The scheme's own if none was given.
  std::string path;        // Still percent-encoded. May be empty.
  std::string query;       // Still percent-encoded, without the '?'.

  // Takes http, https and socks5. The error never quotes the URL, which may hold a secret.
  static Result<Url> parse(std::string_view text);

  std::string host_and_port() const;
  // The value of a Host header: with the port unless it is the scheme's own.
  std::string authority() const;
  // Path and query as a request names them: at least "/".
  std::string target() const;
};

// 4 or 16 bytes; empty if the text is not an IP address.
std::string address_bytes(std::string_view text);

// Encodes all but letters, digits and "-_.~".
std::string percent_encode(std::string_view text);

}  // namespace nodemark::net
