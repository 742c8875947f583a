// The admission webhooks of one replica: the server, its certificate and its registration.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "kube/api.h"
#include "webhook/admission.h"

namespace nodemark::webhook {

class Keeper;

// The command line's values; empty if not given.
struct Flags {
  std::string listen, url, service, name;

  bool wanted() const { return !(listen + url + service + name).empty(); }
  // The error names the flag.
  Result<> check() const;
};

class Webhook {
 public:
  // Listens at once, and serves as soon as it has a certificate. `api` must outlive it.
  static Result<std::unique_ptr<Webhook>> start(kube::Api& api, const Flags& flags,
                                                Admission admission);

  explicit Webhook(std::shared_ptr<Keeper> keeper) : keeper_(std::move(keeper)) {}
  // The registration stays: other replicas may be serving, and it fails open.
  ~Webhook();
  Webhook(const Webhook&) = delete;
  Webhook& operator=(const Webhook&) = delete;

  // For /readyz: why the API server cannot call this replica yet; empty once it can.
  std::vector<std::string> troubles() const;

 private:
  std::shared_ptr<Keeper> keeper_;
};

}  // namespace nodemark::webhook
