// A small HTTP/1.1 server for probes, metrics and admission. A slow, malformed or oversized
// request is refused and costs the others nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/result.h"
#include "net/http.h"

namespace nodemark::net {

class Server {
 public:
  // Answers from memory: it must not block.
  using Handler = std::function<Response(const Request&)>;

  // `address` is "HOST:PORT", "[V6]:PORT" or ":PORT" for every interface; port 0 takes a free one.
  // With `tls`, connections are refused until `set_certificate` has been called.
  static Result<Server> listen(std::string_view address, Handler handler, bool tls = false);

  std::uint16_t port() const;
  // For new connections.
  Result<> set_certificate(const std::string& chain_pem, const std::string& key_pem);

 private:
  class Listener;
  std::shared_ptr<Listener> listener_;  // Stops accepting when the last copy goes.
};

}  // namespace nodemark::net
