// Keeps credentials current: reads rotating files again, and runs the plugin when it is due.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/async.h"
#include "kube/kubeconfig.h"
#include "net/client.h"

namespace nodemark::kube {

// One set of credentials. A new certificate or authority brings a new client, so that no
// connection made with the old one is used again.
struct Session {
  net::Client client;
  std::string token;
};

class Login : public std::enable_shared_from_this<Login> {
 public:
  // Fails if a file that `config` names is unreadable or invalid. Runs no plugin yet.
  static Result<std::shared_ptr<Login>> create(Config config);

  const Config& config() const { return config_; }

  // Callers share one run of the plugin. `timeout` does not hurry a person at a terminal.
  Task<Result<std::shared_ptr<Session>>> session(Duration timeout);
  // The server has refused it. Does nothing if it has been replaced already.
  void reject(const std::shared_ptr<Session>& refused);

 private:
  Result<> load(const Credentials& from_plugin);
  static Task<> renew(std::shared_ptr<Login> self);

  Config config_;
  std::shared_ptr<Session> session_;
  net::ClientOptions options_;  // Those of the session's client.
  Time due_ = Time::min();      // By the wall clock, which also runs while a laptop sleeps.
  Result<> last_renewal_;
  bool renewing_ = false;
  Signal renewed_;
};

}  // namespace nodemark::kube
