#include "net/socket.h"

#include <netinet/tcp.h>
#include <nss.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cstring>

#include "base/text.h"

namespace nodemark::net {
namespace asio = boost::asio;
using boost::system::error_code;
namespace {

// A peer that never pauses gets this many reads before the loop's other work has a turn.
constexpr int kReadsInARow = 16;

struct Lookup {
  Tcp::resolver resolver{event_loop()};
  Result<std::vector<Tcp::endpoint>> found = fail("the name lookup timed out");
  Signal finished;
};

Task<Result<std::vector<Tcp::endpoint>>> resolve(std::string host, std::uint16_t port,
                                                 SteadyTime deadline) {
  error_code not_an_address;
  const asio::ip::address address = asio::ip::make_address(host, not_an_address);
  if (!not_an_address) co_return std::vector(1, Tcp::endpoint(address, port));

  // These two are part of glibc. Others in nsswitch.conf are libraries, unsafe in a static program.
  [[maybe_unused]] static const int configured = __nss_configure_lookup("hosts", "files dns");
  // A lookup cannot be interrupted, so it may outlive this task.
  const auto lookup = std::make_shared<Lookup>();
  lookup->resolver.async_resolve(
      host, cat(port), Tcp::resolver::numeric_service,
      [lookup](error_code error, const Tcp::resolver::results_type& results) {
        lookup->found = std::vector<Tcp::endpoint>(results.begin(), results.end());
        if (error) lookup->found = fail(cat("the name does not resolve: ", error.message()));
        lookup->finished.notify_all();
      });
  co_await lookup->finished.wait_for(std::chrono::ceil<Duration>(deadline - steady_now()));
  lookup->resolver.cancel();
  co_return lookup->found;
}

}  // namespace

Socket::Socket() : Socket(Tcp::socket(event_loop())) {}

Socket::Socket(Tcp::socket connected)
    : tcp_(std::move(connected)), timer_(event_loop()), top_(BIO_new(transport()), BIO_free_all) {
  BIO_set_data(top_.get(), this);
  BIO_set_init(top_.get(), 1);
  if (is_open()) configure();
}

// In place of OpenSSL's own socket layer, which raises SIGPIPE.
const BIO_METHOD* Socket::transport() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "socket");
    BIO_meth_set_read(made, receive);
    BIO_meth_set_write(made, transmit);
    BIO_meth_set_ctrl(
        made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

int Socket::receive(BIO* bio, char* data, int size) {
  Socket& self = *static_cast<Socket*>(BIO_get_data(bio));
  BIO_clear_retry_flags(bio);
  if (self.reads_left_ > 0) {
    const auto got = static_cast<int>(::recv(self.tcp_.native_handle(), data, size, MSG_DONTWAIT));
    self.reads_left_ = got == size ? self.reads_left_ - 1 : 0;
    self.peer_closed_ = got == 0;
    if (got < 0 && errno != EAGAIN) self.error_ = errno;
    if (got >= 0 || self.error_ != 0) return got;
  }
  self.blocked_on_write_ = false;
  BIO_set_retry_read(bio);
  return -1;
}

int Socket::transmit(BIO* bio, const char* data, int size) {
  Socket& self = *static_cast<Socket*>(BIO_get_data(bio));
  BIO_clear_retry_flags(bio);
  const auto sent =
      static_cast<int>(::send(self.tcp_.native_handle(), data, size, MSG_DONTWAIT | MSG_NOSIGNAL));
  if (sent >= 0) return sent;
  if (errno == EAGAIN) {
    self.blocked_on_write_ = true;
    BIO_set_retry_write(bio);
  } else {
    self.error_ = errno;
  }
  return -1;
}

// A peer that has vanished is noticed within 30 s, and a NAT keeps its entry for a quiet watch.
void Socket::configure() {
  const auto set = [this](int level, int option, int value) {
    ::setsockopt(tcp_.native_handle(), level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

// Moving the deadline later costs nothing: the timer finds out when it fires.
void Socket::set_deadline(SteadyTime deadline) {
  deadline_ = deadline;
  if (deadline_ < armed_for_) arm_timer();
}

void Socket::arm_timer() {
  armed_for_ = deadline_;
  timer_.expires_at(deadline_);
  timer_.async_wait([weak = weak_from_this()](error_code cancelled) {
    const std::shared_ptr<Socket> self = weak.lock();
    if (cancelled || !self) return;
    if (steady_now() < self->deadline_) return self->arm_timer();
    self->armed_for_ = SteadyTime::max();
    self->timed_out_ = true;
    self->close();
  });
}

void Socket::close() {
  error_code ignored;
  tcp_.close(ignored);
}

Task<Result<>> Socket::connect(std::string host, std::uint16_t port) {
  const SteadyTime deadline = deadline_;
  const auto endpoints = co_await resolve(std::move(host), port, deadline);
  if (!endpoints) co_return pass_on(endpoints);
  error_code error;
  auto left = std::ssize(*endpoints);
  for (const Tcp::endpoint& endpoint : *endpoints) {
    // An address that swallows packets must leave time for the others.
    const SteadyTime now = steady_now();
    timed_out_ = false;
    set_deadline(now + (deadline - now) / left--);
    co_await tcp_.async_connect(endpoint, asio::redirect_error(asio::use_awaitable, error));
    if (!error && is_open()) {
      set_deadline(deadline);
      configure();
      co_return Result<>();
    }
    close();
  }
  co_return fail(timed_out_ ? "timed out" : to_lower(error.message()));
}

SSL* Socket::push_tls(const TlsContext& context, bool client) {
  BIO* layer = BIO_new_ssl(context.get(), client ? 1 : 0);
  top_.reset(BIO_push(layer, top_.release()));
  SSL* session = nullptr;
  BIO_get_ssl(layer, &session);
  SSL_set_quiet_shutdown(session, 1);  // HTTP marks its own ends, and freeing must not write.
  return session;
}

Task<Result<>> Socket::connect_tls(TlsContext context, std::string name) {
  SSL* session = push_tls(context, true);
  X509_VERIFY_PARAM* checks = SSL_get0_param(session);
  X509_VERIFY_PARAM_set_hostflags(
      checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  if (name.ends_with('.')) name.pop_back();
  // To OpenSSL an empty name means any, and a leading dot any subdomain.
  const bool named = !name.empty() && !name.starts_with('.') &&
                     (X509_VERIFY_PARAM_set1_ip_asc(checks, name.c_str()) == 1 ||
                      (X509_VERIFY_PARAM_set1_host(checks, name.data(), name.size()) == 1 &&
                       SSL_set_tlsext_host_name(session, name.c_str()) == 1));
  if (!named) co_return fail(cat(quote(name), " is not a server name"));

  Result<> done = co_await handshake();
  const long verdict = SSL_get_verify_result(session);
  if (verdict == X509_V_OK) co_return done;
  if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
    co_return fail(cat("its certificate is not for the name ", quote(name)));
  }
  co_return fail(cat("its certificate is not trusted: ", X509_verify_cert_error_string(verdict)));
}

Task<Result<>> Socket::accept_tls(TlsContext context) {
  push_tls(context, false);
  co_return co_await handshake();
}

Task<Result<>> Socket::handshake() {
  while (is_open()) {
    ERR_clear_error();
    if (BIO_do_handshake(top_.get()) == 1) co_return Result<>();
    if (!must_wait()) break;
    co_await ready();
  }
  co_return fail(cat("TLS handshake: ", failure().value().message));
}

Task<Result<std::size_t>> Socket::read(std::span<char> into) {
  while (is_open()) {
    std::size_t size = 0;
    ERR_clear_error();
    if (BIO_read_ex(top_.get(), into.data(), into.size(), &size) == 1) co_return size;
    if (must_wait()) {
      co_await ready();
    } else if (peer_closed_ || (error_ == 0 && ERR_peek_error() == 0)) {
      co_return 0;
    } else {
      break;
    }
  }
  co_return failure();
}

Task<Result<>> Socket::write(std::string_view bytes) {
  while (is_open()) {
    std::size_t size = 0;
    ERR_clear_error();
    if (bytes.empty() || BIO_write_ex(top_.get(), bytes.data(), bytes.size(), &size) == 1) {
      bytes.remove_prefix(size);
      if (bytes.empty()) co_return Result<>();
    } else if (must_wait()) {
      co_await ready();
    } else {
      break;
    }
  }
  co_return failure();
}

Task<> Socket::linger() {
  ::shutdown(tcp_.native_handle(), SHUT_WR);
  blocked_on_write_ = false;
  std::string discarded(std::size_t{16} << 10U, '\0');
  do {
    co_await ready();
  } while (::recv(tcp_.native_handle(), discarded.data(), discarded.size(), MSG_DONTWAIT) > 0);
}

bool Socket::must_wait() const { return BIO_should_retry(top_.get()) != 0; }

Task<> Socket::ready() {
  error_code error;
  co_await tcp_.async_wait(blocked_on_write_ ? Tcp::socket::wait_write : Tcp::socket::wait_read,
                           asio::redirect_error(asio::use_awaitable, error));
  if (error) close();
  reads_left_ = kReadsInARow;
}

tl::unexpected<Error> Socket::failure() {
  if (timed_out_) return fail("timed out");
  if (error_ != 0) return fail(to_lower(std::strerror(error_)));
  if (peer_closed_ || !is_open()) return fail("the connection was closed");
  return fail(take_tls_error());
}

}  // namespace nodemark::net
