// Keeps the Secret, the served certificate and the webhook configurations in step. Every replica
// runs one, leader or not: each write is guarded by a resourceVersion, and the loser reads again.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kube/api.h"
#include "kube/watch.h"
#include "net/server.h"
#include "webhook/key_ring.h"
#include "webhook/registration.h"

namespace nodemark::webhook {

class Keeper {
 public:
  Keeper(kube::Api& api, net::Server server, Registration registration);

  // Until `stop`.
  static Task<> run(std::shared_ptr<Keeper> self);
  void stop();

  // Why the API server cannot call this replica yet; empty once it can.
  const std::string& trouble() const { return trouble_; }

 private:
  std::string secrets() const;
  bool settled(const KeyRing& ring) const;

  Task<kube::Reply<json::value>> read(std::string collection);
  Task<kube::Reply<>> write(std::string collection, const json::value& stored,
                            const json::value& wanted);
  Task<kube::Reply<KeyRing>> renew_secret();
  void serve(const KeyRing& ring);
  Task<kube::Reply<>> reconcile();
  void watch(const std::string& collection);
  void warn_once(std::string_view message, const std::string& cause);
  Task<> rest();

  kube::Api& api_;
  std::optional<net::Server> server_;  // Until `stop`.
  Registration registration_;
  std::string namespace_;  // The Secret's.
  std::optional<net::Certificate> serving_;
  std::string published_;  // The current certificate, once it is in every caBundle.
  SteadyTime published_at_, written_at_;
  int writes_in_a_row_ = 0;  // Rounds that wrote, each soon after the last.
  bool wrote_ = false, changed_ = false, changing_over_ = false, stopped_ = false;
  std::string trouble_ = "the webhook has no certificate yet", warned_;
  std::vector<std::unique_ptr<kube::Watch>> watches_;
  Signal wake_;
};

}  // namespace nodemark::webhook
