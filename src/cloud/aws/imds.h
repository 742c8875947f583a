// EC2's instance metadata service, version 2 only.
#pragma once

#include <optional>
#include <string>

#include "cloud/endpoint.h"

namespace nodemark::cloud::aws {

class Imds {
 public:
  explicit Imds(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  // Nothing for a 404. Gets a token when it has none, or when the service refuses the one it has.
  Task<Result<std::optional<std::string>>> get(std::string_view path);

 private:
  Task<Result<>> renew_token();

  Endpoint endpoint_;
  std::string token_;
  SteadyTime renew_at_;
};

}  // namespace nodemark::cloud::aws
