#include "net/server.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <list>

#include "base/log.h"
#include "base/text.h"
#include "net/socket.h"
#include "net/wire.h"

namespace nodemark::net {
namespace asio = boost::asio;
using boost::system::error_code;
namespace {

constexpr Duration kRequestLimit = 5s;
// Longer than Go's clients keep an idle connection, so that they are the ones to close it.
constexpr Duration kIdleLimit = 2min;
constexpr std::size_t kMostConnections = 400;
// The API server takes objects of up to 3 MiB.
constexpr std::size_t kLargestBody = std::size_t{4} << 20U;
// Large bodies share a budget. Ordinary ones never wait for it.
constexpr std::size_t kOrdinaryBody = std::size_t{64} << 10U;
constexpr std::size_t kBodyBudget = 2 * kLargestBody;

// In order of preference.
Result<std::vector<Tcp::endpoint>> endpoints_of(std::string_view address) {
  const std::size_t colon = address.rfind(':');
  const std::int64_t number = parse_integer(address.substr(colon + 1)).value_or(-1);
  if (colon == std::string_view::npos || number < 0 || number > 65535) {
    return fail("write it as HOST:PORT or :PORT");
  }
  const auto port = static_cast<std::uint16_t>(number);
  std::string_view host = address.substr(0, colon);
  if (host.empty()) return std::vector<Tcp::endpoint>{{Tcp::v6(), port}, {Tcp::v4(), port}};
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  error_code error;
  const auto ip = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
  if (error) return fail("the host must be an IP address or localhost");
  return std::vector(1, Tcp::endpoint(ip, port));
}

error_code bind_and_listen(Tcp::acceptor& acceptor, const Tcp::endpoint& endpoint) {
  error_code error;
  acceptor = Tcp::acceptor(event_loop());
  acceptor.open(endpoint.protocol(), error);
  if (!error) acceptor.set_option(Tcp::acceptor::reuse_address(true), error);
  if (!error && endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false), error);
  if (!error) acceptor.bind(endpoint, error);
  if (!error) acceptor.listen(Tcp::acceptor::max_listen_connections, error);
  return error;
}

// Shared by the tasks that accept and serve, which end once it is stopped.
struct Service {
  Tcp::acceptor acceptor{event_loop()};
  Server::Handler handler;
  bool tls = false;
  TlsContext context;
  std::list<std::shared_ptr<Socket>> connections;  // The longest without an answer comes first.
  std::size_t buffered = 0;                        // Bytes of the bodies being read.
};

Task<tl::expected<Request, Response>> read_request(Service& service, MessageReader& reader) {
  Result<Head> head = co_await reader.read_head();
  if (!head) co_return tl::unexpected(text_response(400, head.error().message));
  Request request{std::move(head->method), std::move(head->target), std::move(head->headers)};
  std::optional<Response> refused;
  while (!refused) {
    if (head->content_length.value_or(request.body.size()) > kLargestBody) {
      refused = text_response(413, "the body is larger than 4 MiB");
    } else if (request.body.size() > kOrdinaryBody && service.buffered > kBodyBudget) {
      refused = text_response(503, "too many large requests at once");
    } else {
      const Result<std::string_view> piece = co_await reader.read_body();
      if (!piece) refused = text_response(400, piece.error().message);
      if (!piece || piece->empty()) break;
      request.body += *piece;
      service.buffered += piece->size();
    }
  }
  service.buffered -= request.body.size();
  if (refused) co_return tl::unexpected(std::move(*refused));
  co_return request;
}

// Returns whether the connection may carry another request.
Task<bool> answer_one(Service& service, Socket& socket, MessageReader& reader) {
  const auto request = co_await read_request(service, reader);
  if (!socket.is_open()) co_return false;
  const bool keep_alive = request && reader.keep_alive();
  const Result<std::string> bytes = serialize(request ? service.handler(*request) : request.error(),
                                              keep_alive, !request || request->method != "HEAD");
  if (!bytes) {
    log::error("cannot send an answer", {{"error", bytes.error().message}});
    co_return false;
  }
  const Result<> sent = co_await socket.write(*bytes);
  if (sent && !request) co_await socket.linger();
  co_return sent&& keep_alive;
}

Task<> serve(std::shared_ptr<Service> service, std::list<std::shared_ptr<Socket>>::iterator place) {
  Socket& socket = **place;
  socket.set_deadline(steady_now() + kRequestLimit);
  bool open = true;
  if (service->tls) {
    const Result<> secured = co_await socket.accept_tls(service->context);
    open = secured.has_value();
    // The API server dials ahead of need, and may keep the connection for later.
    socket.set_deadline(steady_now() + kIdleLimit);
  }
  MessageReader reader(socket, MessageReader::Kind::kRequest);
  while (open) {
    open = co_await reader.more();
    if (!open) break;
    socket.set_deadline(steady_now() + kRequestLimit);
    open = co_await answer_one(*service, socket, reader);
    socket.set_deadline(steady_now() + kIdleLimit);
    service->connections.splice(service->connections.end(), service->connections, place);
    if (reader.has_unread_bytes()) co_await sleep_for();  // A pipeline must not hog the loop.
  }
  service->connections.erase(place);
}

Task<> accept_all(std::shared_ptr<Service> service) {
  auto& connections = service->connections;
  while (service->acceptor.is_open()) {
    error_code error;
    Tcp::socket accepted(event_loop());
    co_await service->acceptor.async_accept(accepted,
                                            asio::redirect_error(asio::use_awaitable, error));
    if (error) co_await sleep_for(50ms);  // Out of descriptors, most likely.
    if (error || !service->acceptor.is_open() || (service->tls && !service->context)) continue;
    if (connections.size() >= kMostConnections) {
      connections.front()->close();
      connections.splice(connections.end(), connections, connections.begin());
    }
    connections.push_back(std::make_shared<Socket>(std::move(accepted)));
    spawn(serve(service, std::prev(connections.end())));
  }
}

}  // namespace

class Server::Listener {
 public:
  ~Listener() {
    error_code ignored;
    service->acceptor.close(ignored);
    for (const std::shared_ptr<Socket>& socket : service->connections) socket->close();
  }

  const std::shared_ptr<Service> service = std::make_shared<Service>();
};

Result<Server> Server::listen(std::string_view address, Handler handler, bool tls) {
  const auto refused = [&](std::string_view why) {
    return fail(cat("cannot listen on ", quote(address), ": ", why));
  };
  const auto endpoints = endpoints_of(address);
  if (!endpoints) return refused(endpoints.error().message);
  Server server;
  server.listener_ = std::make_shared<Listener>();
  const std::shared_ptr<Service>& service = server.listener_->service;
  service->handler = std::move(handler);
  service->tls = tls;
  error_code error;
  for (const Tcp::endpoint& endpoint : *endpoints) {
    error = bind_and_listen(service->acceptor, endpoint);
    if (!error) break;
  }
  if (error) return refused(to_lower(error.message()));
  spawn(accept_all(service));
  return server;
}

std::uint16_t Server::port() const { return listener_->service->acceptor.local_endpoint().port(); }

Result<> Server::set_certificate(const std::string& chain_pem, const std::string& key_pem) {
  Result<TlsContext> context = server_context(chain_pem, key_pem);
  if (!context) return pass_on(context);
  listener_->service->context = std::move(*context);
  return {};
}

}  // namespace nodemark::net
