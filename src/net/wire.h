// HTTP/1.1 on the wire.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/async.h"
#include "base/result.h"
#include "net/http.h"

namespace nodemark::net {

class Socket;

// Refuse a method, target or header that would be read as more than itself. `target_prefix` and
// `defaults` come from the client; a header of the request's own replaces a default.
Result<std::string> serialize(const Request& request, std::string_view target_prefix,
                              const Headers& defaults);
Result<std::string> serialize(const Response& response, bool keep_alive, bool with_body);

struct Head {
  std::string method, target;  // Of a request.
  int status = 0;              // Of a response.
  Headers headers;
  std::optional<std::uint64_t> content_length;
};

// Reads messages from a socket that outlives it.
class MessageReader {
 public:
  enum class Kind { kRequest, kResponse, kResponseWithoutBody };

  MessageReader(Socket& socket, Kind kind);
  ~MessageReader();

  // Waits for the first byte of the next message. False if none will come.
  Task<bool> more();
  // Begins the next message. Passes over interim (1xx) responses.
  Task<Result<Head>> read_head();
  // The next piece, in place and valid until the next call; empty at the end.
  Task<Result<std::string_view>> read_body();

  bool heard_anything() const { return heard_anything_; }
  // Whether the message has been read to its end and the connection may carry another.
  bool keep_alive() const;
  bool has_unread_bytes() const { return !unread_.empty(); }

  class Parser;

 private:
  Task<Result<std::size_t>> fill();
  Task<Result<>> advance();

  Socket& socket_;
  Kind kind_;
  std::unique_ptr<Parser> parser_;
  std::unique_ptr<char[]> buffer_;
  std::string_view unread_;
  bool heard_anything_ = false;
};

}  // namespace nodemark::net
