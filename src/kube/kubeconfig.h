// Which server to talk to and as whom, from kubeconfig files or a pod's service account.
#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "base/system.h"
#include "kube/api.h"
#include "kube/exec_plugin.h"
#include "net/http.h"
#include "net/url.h"

namespace nodemark::kube {

// Given in place, or in a file that is read again as it rotates. The file counts if there is one.
struct Material {
  std::string data, file;

  bool empty() const { return data.empty() && file.empty(); }
};

struct Config {
  std::string origin;  // For messages, such as `context "prod" in /home/me/.kube/config`.
  net::Url server;
  std::optional<net::Url> proxy;
  std::string server_name;
  Material ca, certificate, key, token;
  std::optional<ExecPlugin> plugin;
  net::Headers headers;  // Basic authentication and impersonation.
  std::string default_namespace;
};

inline constexpr const char* kServiceAccountFolder =
    "/var/run/secrets/kubernetes.io/serviceaccount";

Result<Config> load_config(const ConfigChoice& choice, const Environment& environment,
                           const std::string& service_account_folder = kServiceAccountFolder);

}  // namespace nodemark::kube
