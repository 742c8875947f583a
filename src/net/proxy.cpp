#include "net/proxy.h"

#include <algorithm>

#include "base/subnet.h"
#include "base/text.h"
#include "net/client.h"
#include "net/socket.h"
#include "net/wire.h"

namespace nodemark::net {
using namespace std::string_literals;
namespace {

// Whether one entry of NO_PROXY covers the server. Both are in lower case.
bool exempts(std::string_view entry, std::string_view host, std::uint16_t port) {
  const std::string address = address_bytes(host);
  if (entry == "*") return true;
  if (const Result<Subnet> subnet = Subnet::parse(entry);
      subnet && entry.find('/') != std::string_view::npos)
    return subnet->contains(host);
  const std::size_t colon = entry.rfind(':');
  if (colon != std::string_view::npos && !entry.ends_with(']') && address_bytes(entry).empty()) {
    if (parse_integer(entry.substr(colon + 1)) != port) return false;
    entry = entry.substr(0, colon);
  }
  if (entry.starts_with('[') && entry.ends_with(']')) entry = entry.substr(1, entry.size() - 2);
  if (!address.empty()) return address == address_bytes(entry);
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) return host.ends_with(entry);
  return !entry.empty() && (host == entry || host.ends_with(cat(".", entry)));
}

Task<Result<>> http_tunnel(Socket& socket, const Url& proxy, const Url& server) {
  const Request request{"CONNECT", server.host_and_port(), proxy_credentials(proxy)};
  const Headers host{{"Host", request.target}};
  const Result<std::string> bytes = serialize(request, "", host);
  if (!bytes) co_return pass_on(bytes);
  const Result<> sent = co_await socket.write(*bytes);
  if (!sent) co_return sent;
  MessageReader reader(socket, MessageReader::Kind::kResponseWithoutBody);
  const Result<Head> head = co_await reader.read_head();
  if (!head) co_return pass_on(head);
  if (head->status == 407) co_return fail("it wants a valid user and password in its URL (407)");
  if (head->status / 100 != 2) co_return fail(cat("it refused the tunnel (", head->status, ")"));
  co_return Result<>();
}

// Sends `question` and reads exactly `size` bytes.
Task<Result<std::string>> ask(Socket& socket, std::string question, std::size_t size) {
  const Result<> sent = co_await socket.write(question);
  if (!sent) co_return pass_on(sent);
  std::string answer(size, '\0');
  for (std::span<char> room = answer; !room.empty();) {
    const Result<std::size_t> got = co_await socket.read(room);
    if (!got) co_return pass_on(got);
    if (*got == 0) co_return fail("it closed the connection");
    room = room.subspan(*got);
  }
  co_return answer;
}

std::string counted(const std::string& text) { return static_cast<char>(text.size()) + text; }

// RFC 1928 and 1929.
Task<Result<>> socks_greet(Socket& socket, const Url& proxy) {
  const std::string methods = proxy.user.empty() ? "\5\1\0"s : "\5\2\0\2"s;
  const Result<std::string> chosen = co_await ask(socket, methods, 2);
  if (!chosen) co_return pass_on(chosen);
  if (chosen->front() != 5) co_return fail("it does not speak SOCKS5");
  if (chosen->back() == 0) co_return Result<>();
  if (chosen->back() != 2) co_return fail("it wants a user and password in its URL");
  const std::string login = "\1" + counted(proxy.user) + counted(proxy.password);
  const Result<std::string> verdict = co_await ask(socket, login, 2);
  if (!verdict) co_return pass_on(verdict);
  if (verdict->back() != 0) co_return fail("it refused the user and password in its URL");
  co_return Result<>();
}

Task<Result<>> socks_tunnel(Socket& socket, const Url& proxy, const Url& server) {
  if (std::max({proxy.user.size(), proxy.password.size(), server.host.size()}) > 255) {
    co_return fail("SOCKS5 takes no user, password or host longer than 255 bytes");
  }
  const Result<> greeted = co_await socks_greet(socket, proxy);
  if (!greeted) co_return greeted;
  const std::string address = address_bytes(server.host);
  std::string request = "\5\1\0"s;
  request +=
      address.empty() ? "\3" + counted(server.host) : (address.size() == 4 ? "\1" : "\4") + address;
  request += static_cast<char>(server.port >> 8U);
  request += static_cast<char>(server.port);
  // Up to the first byte of the bound address, which gives the length of a name.
  const Result<std::string> reply = co_await ask(socket, request, 5);
  if (!reply) co_return pass_on(reply);
  const auto byte = [&](int at) -> std::size_t { return static_cast<unsigned char>((*reply)[at]); };
  if (byte(1) != 0) co_return fail(cat("it refused the tunnel (SOCKS5 code ", byte(1), ")"));
  const std::size_t rest = byte(3) == 3 ? byte(4) : (byte(3) == 1 ? 3 : 15);
  const Result<std::string> bound = co_await ask(socket, "", rest + 2);
  if (!bound) co_return pass_on(bound);
  co_return Result<>();
}

}  // namespace

Result<std::optional<Url>> proxy_from_environment(const Url& server,
                                                  const Environment& environment) {
  const auto setting = [&](const std::string& name) {
    return environment(name).value_or(environment(to_lower(name)).value_or(""));
  };
  const std::string variable = server.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const std::string text = setting(variable);
  if (text.empty()) return std::nullopt;
  const std::string host = to_lower(server.host);
  const std::string exempt = to_lower(cat("127.0.0.0/8,::1,", setting("NO_PROXY")));
  const auto covers = [&](std::string_view entry) {
    return exempts(trim(entry), host, server.port);
  };
  if (host == "localhost" || std::ranges::any_of(split(exempt, ','), covers)) return std::nullopt;
  Result<Url> proxy = Url::parse(text.find("://") == std::string::npos ? "http://" + text : text);
  if (!proxy) return fail(cat(variable, ": ", proxy.error().message));
  return std::move(*proxy);
}

Headers proxy_credentials(const Url& proxy) {
  if (proxy.user.empty()) return {};
  return {{"Proxy-Authorization", basic_auth(proxy.user, proxy.password)}};
}

Task<Result<>> open_tunnel(Socket& socket, const Url& proxy, const Url& server) {
  return proxy.scheme == "socks5" ? socks_tunnel(socket, proxy, server)
                                  : http_tunnel(socket, proxy, server);
}

}  // namespace nodemark::net
