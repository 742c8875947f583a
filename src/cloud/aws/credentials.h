// AWS's chain of credentials: environment, web identity (IRSA), shared file, container (Pod
// Identity), instance role. The first source that is set up decides.
#pragma once

#include <string>

#include "base/async.h"
#include "base/system.h"
#include "cloud/aws/sigv4.h"

namespace nodemark::cloud::aws {

// One profile of a shared credentials file, if it has keys there.
std::optional<Credentials> parse_shared_file(std::string_view text, std::string_view profile);

class CredentialChain {
 public:
  // An empty `metadata_url` stands for AWS_EC2_METADATA_SERVICE_ENDPOINT or EC2's own address.
  CredentialChain(Environment environment, std::string sts_url, std::string metadata_url)
      : environment_(std::move(environment)),
        sts_url_(std::move(sts_url)),
        metadata_url_(std::move(metadata_url)) {}

  // Renews them well before they expire, and keeps the old ones while that fails.
  Task<Result<Credentials>> get();
  // AWS has refused them: the next `get` reads their source again.
  void doubt();

 private:
  Task<Result<Credentials>> fetch();
  Task<Result<Credentials>> from_web_identity(std::string role, std::string token_file);
  Task<Result<Credentials>> from_container(std::string url);
  Task<Result<Credentials>> from_instance_role();
  std::optional<Credentials> from_shared_file() const;

  Environment environment_;
  std::string sts_url_, metadata_url_;
  Result<Credentials> held_ = fail("");
  Time fetched_, renew_at_;
  bool fetching_ = false;
  Signal fetch_ended_;
};

}  // namespace nodemark::cloud::aws
