// Authenticated requests to the Kubernetes API server.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/async.h"
#include "base/json.h"
#include "base/result.h"
#include "net/client.h"

namespace nodemark::kube {

inline constexpr const char* kJson = "application/json";
inline constexpr const char* kProtobuf = "application/vnd.kubernetes.protobuf";
inline constexpr const char* kJsonPatch = "application/json-patch+json";
inline constexpr const char* kMergePatch = "application/merge-patch+json";

// What a caller asks of the client besides the request itself.
struct CallOptions {
  // It waits for no other call's Retry-After, and not for long on a connection that may be dead.
  // It may then be sent twice.
  bool urgent = false;
  // If given, it is asked before every attempt, and the call fails once it says no.
  std::function<bool()> allowed;
};

inline const CallOptions kDefaultCallOptions;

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
  CallOptions options;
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
  bool withdrawn = false;  // By `CallOptions::allowed`.
};

template <typename T = void>
using Reply = tl::expected<T, Failure>;

struct ConfigChoice {
  std::string kubeconfig, context;  // The flags; empty if not given.
};

// Why what the watches have shown may be wrong.
enum class Doubt : std::uint8_t {
  kConnection,  // One has died, and so may theirs: they follow on over new ones.
  kContents     // The server has contradicted it: they list again.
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

  // Tells every watch. None of them is current until it has made sure.
  void doubt(Doubt cause);
  // `listener` is told for as long as its owner keeps it.
  void on_doubt(const std::shared_ptr<std::function<void(Doubt)>>& listener);

 private:
  std::vector<std::weak_ptr<std::function<void(Doubt)>>> doubters_;
};

// `Api::call`, with the answer parsed. It fails unless that is a JSON object.
Task<Reply<json::value>> call_json(Api& api, Call call);

}  // namespace nodemark::kube
