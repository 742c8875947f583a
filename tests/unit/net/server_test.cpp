#include "net/server.h"

#include "net/loopback.h"
#include "net/socket.h"

namespace nodemark::net {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

Response echo(const Request& request) {
  return {200, {{"Seen", cat(request.method, " ", request.target)}}, request.body};
}

std::shared_ptr<Socket> dial(const Server& server, std::string_view bytes) {
  auto socket = std::make_shared<Socket>();
  socket->set_deadline(steady_now() + kPatience);
  EXPECT_TRUE(finish(socket->connect("127.0.0.1", server.port())));
  EXPECT_TRUE(finish(socket->write(bytes)));
  return socket;
}

std::string read_to_end(Socket& socket) {
  std::string all;
  std::string block(4096, '\0');
  while (const std::size_t size = finish(socket.read(block)).value_or(0))
    all.append(block, 0, size);
  EXPECT_FALSE(socket.timed_out());
  return all;
}

Result<Response> post(const Server& server, const std::string& ca, const std::string& body = "") {
  const Url url = loopback_url(ca.empty() ? "http" : "https", server.port());
  return finish(Client::create({url, {}, ca})->send({"POST", "/a?b", {}, body}, kPatience));
}

TEST(Server, CarriesLargeBodiesOverTlsAndChangesItsCertificate) {
  Server server = Server::listen("127.0.0.1:0", echo, true).value();
  const Certificate first = certificate_for("127.0.0.1");
  const Certificate second = certificate_for("127.0.0.1");
  EXPECT_FALSE(post(server, first.pem));

  ASSERT_TRUE(server.set_certificate(first.pem, first.key_pem));
  std::string body;
  for (int i = 0; body.size() < (3U << 20U); ++i) body += cat(i, ",");
  const Response response = post(server, first.pem, body).value();
  EXPECT_EQ(find_header(response.headers, "seen"), "POST /a?b");
  EXPECT_TRUE(response.body == body);

  EXPECT_FALSE(server.set_certificate(second.pem, first.key_pem));
  ASSERT_TRUE(server.set_certificate(second.pem, second.key_pem));
  EXPECT_FALSE(post(server, first.pem));
  EXPECT_TRUE(post(server, first.pem + second.pem));
}

TEST(Server, AnswersAPipelineInOrderAndHeadWithoutABody) {
  const Server server = Server::listen("localhost:0", echo).value();
  const auto socket =
      dial(server,
           "POST /1 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n"
           "HEAD /2 HTTP/1.0\r\nContent-Length: 1\r\n\r\nb");
  EXPECT_EQ(read_to_end(*socket),
            "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nSeen: POST /1\r\n\r\na"
            "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nConnection: close\r\nSeen: HEAD /2\r\n\r\n");
}

TEST(Server, RefusesMalformedAndOversizedRequests) {
  const Server server = Server::listen("127.0.0.1:0", echo).value();
  std::string many_headers = "GET / HTTP/1.1\r\n";
  for (int i = 0; i < 9000; ++i) many_headers += "A: b\r\n";
  const std::pair<std::string, const char*> cases[] = {
      {"\1\2\3\r\n\r\n", "400"},
      {many_headers, "400"},
      {"POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {"POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", "413"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffffff\r\n" +
           std::string(5 << 20, 'x'),
       "413"},
  };
  for (const auto& [request, status] : cases) {
    EXPECT_THAT(read_to_end(*dial(server, request)), StartsWith(cat("HTTP/1.1 ", status)));
  }
  EXPECT_TRUE(post(server, ""));
}

TEST(Server, ServesOthersWhileSlowClientsHoldEveryPlace) {
  const Server server = Server::listen("127.0.0.1:0", echo).value();
  std::vector<std::shared_ptr<Socket>> slow(410);
  for (auto& socket : slow) socket = dial(server, "POST / HTTP/1.1\r\nContent-Le");
  EXPECT_TRUE(post(server, ""));
  EXPECT_EQ(read_to_end(*slow.front()), "");
}

TEST(Server, StopsWithItsLastCopy) {
  auto server = std::make_unique<Server>(Server::listen("127.0.0.1:0", echo).value());
  Client client = Client::create({loopback_url("http", server->port())}).value();
  EXPECT_TRUE(finish(client.send({.target = "/"}, kPatience)));
  server.reset();
  EXPECT_FALSE(finish(client.send({.target = "/"}, kPatience)));
}

TEST(Server, SaysWhyItCannotListen) {
  const Server taken = Server::listen("127.0.0.1:0", echo).value();
  EXPECT_THAT(error_of(Server::listen(cat("127.0.0.1:", taken.port()), echo)), HasSubstr("in use"));
  EXPECT_THAT(error_of(Server::listen("8080", echo)), HasSubstr("HOST:PORT"));
  EXPECT_THAT(error_of(Server::listen(":65536", echo)), HasSubstr("HOST:PORT"));
  EXPECT_THAT(error_of(Server::listen("web:80", echo)), HasSubstr("IP address"));
}

TEST(Certificate, ReadsBackWhatWasMade) {
  const Certificate made =
      Certificate::make({"a.b.svc", "10.0.0.1", "fd00:0::1"}, Time(1h), Time(9h));
  const Certificate read = Certificate::read(made.pem, made.key_pem).value_or(Certificate());
  EXPECT_THAT(read.names, testing::ElementsAre("a.b.svc", "10.0.0.1", "fd00::1"));
  EXPECT_EQ(read.not_before, Time(1h));
  EXPECT_EQ(read.not_after, Time(9h));
  EXPECT_TRUE(read.is_for("fd00:0::1"));
  EXPECT_FALSE(read.is_for("b.svc"));
  EXPECT_FALSE(Certificate::read(made.pem, certificate_for("a").key_pem));
  EXPECT_FALSE(Certificate::read("junk", made.key_pem));
}

}  // namespace
}  // namespace nodemark::net
