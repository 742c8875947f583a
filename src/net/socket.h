// A TCP connection with any number of TLS layers and one deadline. OpenSSL reads the descriptor
// itself: Asio's TLS stream would add two copies and 68 KiB of buffers to each connection.
#pragma once

// clang-format off
#include "base/async.h"
#include <boost/asio/ip/tcp.hpp>
// clang-format on

#include <openssl/bio.h>

#include <boost/asio/steady_timer.hpp>
#include <memory>
#include <span>
#include <string>

#include "base/result.h"
#include "net/tls.h"

namespace nodemark::net {

using Tcp = boost::asio::ip::tcp;

// Must be owned by a shared_ptr. One operation at a time; after a failure, only `close`.
class Socket : public std::enable_shared_from_this<Socket> {
 public:
  explicit Socket(Tcp::socket connected);
  Socket();

  // Closes the socket at that time, whether or not an operation is under way.
  void set_deadline(SteadyTime deadline);
  bool timed_out() const { return timed_out_; }
  bool is_open() const { return tcp_.is_open(); }
  void close();

  // Tries each address of `host`, within the deadline.
  Task<Result<>> connect(std::string host, std::uint16_t port);
  // Requires the peer's certificate to be for `name`, a host name or an address.
  Task<Result<>> connect_tls(TlsContext context, std::string name);
  Task<Result<>> accept_tls(TlsContext context);

  // At least one byte, or 0 once the peer has closed.
  Task<Result<std::size_t>> read(std::span<char> into);
  Task<Result<>> write(std::string_view bytes);
  // Sends no more and discards what still comes, so that no reset overtakes the last answer.
  Task<> linger();

 private:
  static const BIO_METHOD* transport();
  static int receive(BIO* bio, char* data, int size);
  static int transmit(BIO* bio, const char* data, int size);

  void configure();
  void arm_timer();
  SSL* push_tls(const TlsContext& context, bool client);
  Task<Result<>> handshake();
  bool must_wait() const;
  Task<> ready();
  tl::unexpected<Error> failure();

  Tcp::socket tcp_;
  boost::asio::steady_timer timer_;
  SteadyTime deadline_ = SteadyTime::max(), armed_for_ = SteadyTime::max();
  Owned<BIO> top_;      // The outermost layer.
  int reads_left_ = 0;  // Before the next wait; 0 once the kernel's buffer is known to be empty.
  int error_ = 0;       // Of the system call that failed.
  bool blocked_on_write_ = false, peer_closed_ = false, timed_out_ = false;
};

}  // namespace nodemark::net
