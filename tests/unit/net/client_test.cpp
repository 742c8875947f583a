#include "net/client.h"

#include <boost/asio/io_context.hpp>

#include "net/loopback.h"
#include "net/socket.h"

namespace nodemark::net {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* kOk = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
// Steps of a script that are not bytes to send.
constexpr const char* kHear = "<hear>";
constexpr const char* kTls = "<tls>";

// Plays one script to each connection in turn, and closes it at the script's end.
class Scripted {
 public:
  using Script = std::vector<std::string>;

  explicit Scripted(std::vector<Script> scripts, const std::string& name = "127.0.0.1")
      : certificate(certificate_for(name)) {
    state_->scripts = std::move(scripts);
    state_->tls = server_context(certificate.pem, certificate.key_pem).value();
    accept(state_, 0);
  }

  std::uint16_t port() const { return state_->acceptor.local_endpoint().port(); }
  const std::vector<std::string>& heard() const { return state_->heard; }
  Client client(ClientOptions options = {}) const {
    if (options.server.host.empty()) options.server = loopback_url("http", port());
    return Client::create(options).value();
  }

  Certificate certificate;

 private:
  struct State {
    Tcp::acceptor acceptor{event_loop(), {boost::asio::ip::address_v4::loopback(), 0}};
    std::vector<Script> scripts;
    std::vector<std::string> heard;
    TlsContext tls;
  };

  static void accept(const std::shared_ptr<State>& state, std::size_t index) {
    if (index == state->scripts.size()) return;
    state->acceptor.async_accept([state, index](auto, Tcp::socket accepted) {
      spawn(play(state, index, std::make_shared<Socket>(std::move(accepted))));
      accept(state, index + 1);
    });
  }

  static Task<> play(std::shared_ptr<State> state, std::size_t index,
                     std::shared_ptr<Socket> socket) {
    for (const std::string& step : state->scripts[index]) {
      if (step == kTls) {
        const Result<> secured = co_await socket->accept_tls(state->tls);
        if (!secured) break;
      } else if (step == kHear) {
        std::string bytes(4096, '\0');
        const Result<std::size_t> size = co_await socket->read(bytes);
        state->heard.push_back(bytes.substr(0, size.value_or(0)));
      } else {
        co_await socket->write(step);
        co_await sleep_for(1ms);
      }
    }
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// The body, or the error.
std::string get(Client& client, Request request = {.target = "/"}, Duration timeout = kPatience) {
  const Result<Response> response = finish(client.send(std::move(request), timeout));
  return response ? response->body : response.error().message;
}

TEST(Client, SendsTheRequestAndReusesTheConnection) {
  const Scripted server({{kHear, kOk, kHear, kOk}});
  Client client = server.client();
  EXPECT_EQ(get(client, {"PUT", "/a?b", {{"user-agent", "mine"}}, "body"}), "ok");
  EXPECT_EQ(get(client), "ok");
  EXPECT_EQ(server.heard()[0], cat("PUT /a?b HTTP/1.1\r\nHost: 127.0.0.1:", server.port(),
                                   "\r\nContent-Length: 4\r\nuser-agent: mine\r\n\r\nbody"));
}

TEST(Client, ReadsEveryFramingSplitAtEveryByte) {
  for (const std::string answer :
       {kOk, "HTTP/1.0 200 OK\r\n\r\nok",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\n\r\n",
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"}) {
    Scripted::Script script{kHear};
    for (const char byte : answer) script.emplace_back(1, byte);
    const Scripted server({script, {kHear, answer}});
    for (int connection = 0; connection < 2; ++connection) {
      Client client = server.client();
      EXPECT_EQ(get(client), "ok") << answer;
    }
  }
}

TEST(Client, RetriesOnceWhenAnIdleConnectionHasDied) {
  const Scripted server({{kHear, kOk}, {kHear, kOk, kHear}, {kHear}});
  Client client = server.client();
  EXPECT_EQ(get(client), "ok");
  EXPECT_EQ(get(client), "ok");
  EXPECT_THAT(get(client), StartsWith("no answer from 127.0.0.1:"));
  EXPECT_EQ(server.heard().size(), 4);
}

TEST(Client, SaysWhatIsWrongWithAnAnswer) {
  const std::pair<std::string, const char*> cases[] = {
      {"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nok", "closed early"},
      {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n", "closed early"},
      {"SSH-2.0-OpenSSH\r\n\r\n", "not valid HTTP"},
      {"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n", "larger than 8 bytes"},
      {"HTTP/1.0 200 OK\r\n\r\n123456789", "larger than 8 bytes"},
      {"HTTP/1.1 200 OK\r\nA: " + std::string(20000, 'a'), "header"},
  };
  for (const auto& [answer, error] : cases) {
    const Scripted server({{kHear, answer}});
    Client client = server.client({.body_limit = 8});
    EXPECT_THAT(get(client), HasSubstr(error));
  }
}

TEST(Client, TimesOut) {
  const Scripted server({});  // The kernel accepts, and no one answers.
  Client client = server.client();
  EXPECT_THAT(get(client, {.target = "/"}, 20ms), HasSubstr("timed out"));
}

TEST(Client, NamesAServerThatRefusesConnections) {
  Tcp::socket bound(event_loop(), {boost::asio::ip::address_v4::loopback(), 0});
  const std::uint16_t port = bound.local_endpoint().port();
  Client client = Client::create({.server = loopback_url("http", port)}).value();
  EXPECT_EQ(get(client), cat("cannot connect to 127.0.0.1:", port, ": connection refused"));
}

TEST(Client, OutlivesAPeerThatClosesDuringALargeWrite) {
  const Scripted server({{kTls}});
  Client client = server.client(
      {.server = loopback_url("https", server.port()), .ca_pem = server.certificate.pem});
  EXPECT_THAT(get(client, {"PUT", "/", {}, std::string(8 << 20, 'x')}), HasSubstr("127.0.0.1"));
}

TEST(Client, RefusesLineBreaksWithoutQuotingThem) {
  const Scripted server({});
  Client client = server.client();
  EXPECT_THAT(get(client, {"GET", "/", {{"Authorization", "secret\r\nA: b"}}}),
              AllOf(HasSubstr("Authorization header"), Not(HasSubstr("secret"))));
  EXPECT_THAT(get(client, {"GET", "/", {{"A\r\nB", "c"}}}), HasSubstr("not a header name"));
  EXPECT_THAT(get(client, {"GET", "/ HTTP/1.1\r\n"}), HasSubstr("not encoded"));
}

TEST(Client, VerifiesTheAuthorityAndTheName) {
  const Scripted server(std::vector<Scripted::Script>(5, {kTls, kHear, kOk}), "localhost");
  const auto ask = [&](const char* host, const std::string& ca, const char* name) {
    const Url url = Url::parse(cat("https://", host, ":", server.port())).value();
    Client client = server.client({.server = url, .ca_pem = ca, .server_name = name});
    return get(client);
  };
  EXPECT_EQ(ask("localhost", server.certificate.pem, ""), "ok");
  EXPECT_EQ(ask("127.0.0.1", server.certificate.pem, "localhost"), "ok");
  EXPECT_THAT(ask("127.0.0.1", server.certificate.pem, ""), HasSubstr("not for the name"));
  EXPECT_THAT(ask("localhost", certificate_for("localhost").pem, ""), HasSubstr("not trusted"));
  EXPECT_THAT(ask("localhost", "", ""), HasSubstr("not trusted"));
}

TEST(Client, RefusesBadKeyMaterial) {
  const Url url = loopback_url("https", 1);
  const Certificate own = certificate_for("a");
  EXPECT_THAT(error_of(Client::create({.server = url, .ca_pem = "x"})), HasSubstr("authority"));
  EXPECT_THAT(
      error_of(Client::create({url, {}, own.pem, "", own.pem, certificate_for("b").key_pem})),
      HasSubstr("do not go together"));
}

Task<> close_soon(Stream& stream) {
  co_await sleep_for(5ms);
  stream.close();
}

TEST(Client, StreamsUntilSilenceOrClose) {
  const Scripted::Script script{
      kHear, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n", kHear};
  const Scripted server({script, script});
  Client client = server.client();
  const auto silent = finish(client.open({.target = "/"}, kPatience)).value();
  EXPECT_EQ(silent->head().status, 200);
  EXPECT_EQ(finish(silent->read(kPatience)).value(), "one");
  EXPECT_THAT(error_of(finish(silent->read(10ms))), HasSubstr("timed out"));

  const auto closed = finish(client.open({.target = "/"}, kPatience)).value();
  EXPECT_EQ(finish(closed->read(kPatience)).value(), "one");
  spawn(close_soon(*closed));
  EXPECT_THAT(error_of(finish(closed->read(kPatience))), HasSubstr("closed"));
}

// The proxy plays the server too, whose name is never looked up.
std::string get_through(const Scripted& proxy, const char* scheme, const char* server) {
  Url url = loopback_url(scheme, proxy.port());
  url.user = "me";
  url.password = "pw";
  Client client =
      proxy.client({Url::parse(server).value(), url, proxy.certificate.pem, "127.0.0.1"});
  return get(client);
}

TEST(Proxy, TunnelsThroughHttpAndHttps) {
  const Scripted proxy({{kHear, "HTTP/1.1 200 OK\r\n\r\n", kTls, kHear, kOk},
                        {kTls, kHear, "HTTP/1.0 200 OK\r\n\r\n", kTls, kHear, kOk},
                        {kHear, "HTTP/1.1 407 No\r\n\r\n"}});
  EXPECT_EQ(get_through(proxy, "http", "https://api.test"), "ok");
  EXPECT_THAT(proxy.heard()[0], AllOf(StartsWith("CONNECT api.test:443 HTTP/1.1\r\n"),
                                      HasSubstr("Proxy-Authorization: Basic bWU6cHc=")));
  EXPECT_THAT(proxy.heard()[1], Not(HasSubstr("Proxy-Authorization")));
  EXPECT_EQ(get_through(proxy, "https", "https://api.test"), "ok");
  EXPECT_THAT(get_through(proxy, "http", "https://api.test"), HasSubstr("user and password"));
}

TEST(Proxy, RelaysPlainHttp) {
  const Scripted proxy({Scripted::Script{kHear, kOk}});
  EXPECT_EQ(get_through(proxy, "http", "http://api.test"), "ok");
  EXPECT_THAT(proxy.heard()[0], StartsWith("GET http://api.test/ HTTP/1.1\r\n"));
}

TEST(Proxy, SpeaksSocks5) {
  const Scripted proxy(
      {{kHear, "\5\2", kHear, "\1\0"s, kHear, "\5\0\0\1\0\0\0\0\0\0"s, kTls, kHear, kOk},
       {kHear, "\5\2", kHear, "\1\1"}});
  EXPECT_EQ(get_through(proxy, "socks5", "https://api.test"), "ok");
  EXPECT_EQ(proxy.heard()[1], "\1\2me\2pw");
  EXPECT_EQ(proxy.heard()[2], "\5\1\0\3\10api.test\1\xbb"s);
  EXPECT_THAT(get_through(proxy, "socks5", "https://api.test"), HasSubstr("refused the user"));
}

}  // namespace
}  // namespace nodemark::net
