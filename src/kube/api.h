// Authenticated requests to the Kubernetes API server.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/async.h"
#include "base/result.h"
#include "net/client.h"

namespace nodemark::kube {

inline constexpr const char* kJson = "application/json";
inline constexpr const char* kProtobuf = "application/vnd.kubernetes.protobuf";
inline constexpr const char* kJsonPatch = "application/json-patch+json";
inline constexpr const char* kMergePatch = "application/merge-patch+json";

struct Call {
  std::string method = "GET";
  std::string path;  // With its query, percent-encoded, without the server's path prefix.
  std::string body;
  const char* content_type = kJson;
  const char* accept = kJson;
  Duration timeout = 30s;
  // Whether to wait and try again, a few times, when the server answers with Retry-After. Such an
  // answer also holds back the other patient calls. A Lease or an eviction must not wait.
  bool patient = true;
};

// A Status from the server, or the reason that there was no answer.
struct Failure {
  struct Cause {
    std::string reason, message;
  };
  int code = 0;         // The HTTP status; 0 if none came.
  std::string message;  // For a person: says what to fix where that is known.
  std::vector<Cause> causes;
  std::optional<Duration> retry_after;
};

template <typename T = void>
using Reply = tl::expected<T, Failure>;

struct ConfigChoice {
  std::string kubeconfig, context;  // The flags; empty if not given.
};

class Api {
 public:
  // Reads the kubeconfig as kubectl does, or else the pod's service account. Sends nothing yet.
  static Result<std::unique_ptr<Api>> connect(const ConfigChoice& choice);
  virtual ~Api() = default;

  // The body of a 2xx answer. After a 401 it renews the credentials and tries once more.
  virtual Task<Reply<std::string>> call(Call call) = 0;
  virtual Task<Reply<std::unique_ptr<net::Stream>>> open(Call call) = 0;

  // POD_NAMESPACE, else the context's or the service account's namespace, else "default".
  virtual const std::string& default_namespace() const = 0;
};

}  // namespace nodemark::kube
