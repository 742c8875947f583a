// Credentials from another program, as EKS, GKE and AKS give them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/async.h"
#include "base/json.h"
#include "base/result.h"

namespace nodemark::kube {

struct ExecPlugin {
  enum class Terminal { kNever, kIfAvailable, kAlways };

  std::string api_version, command;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> variables;  // On top of the process's own.
  std::string install_hint;
  Terminal terminal = Terminal::kIfAvailable;
  std::optional<json::object> cluster;

  // Whether it gets standard input, to ask a person for a password or a code.
  bool interactive() const;
};

struct Credentials {
  std::string token, certificate_pem, key_pem;
  std::optional<Time> expires;
};

// The plugin shares our standard error, and is killed after `limit`. No error quotes its output.
Task<Result<Credentials>> run_plugin(const ExecPlugin& plugin, Duration limit);

}  // namespace nodemark::kube
