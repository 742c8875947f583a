// AWS Signature Version 4, for requests that have no query.
#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "net/http.h"

namespace nodemark::cloud::aws {

struct Credentials {
  std::string key_id, secret, token;
  std::optional<Time> expires;
};

// Adds X-Amz-Date, the session token and Authorization, which covers `host` and every header.
void sign(net::Request& request, std::string_view host, std::string_view region,
          std::string_view service, const Credentials& credentials, Time now);

}  // namespace nodemark::cloud::aws
