#include "kube/api.h"

#include <deque>

#include "base/encoding.h"
#include "kube/exec_plugin.h"
#include "kube/folder.h"
#include "kube/status.h"
#include "net/loopback.h"
#include "net/server.h"

namespace nodemark::kube {
namespace {

using namespace std::string_literals;
using net::error_of;
using net::finish;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kPluginVersion = "client.authentication.k8s.io/v1";

class ApiTest : public testing::Test {
 protected:
  std::unique_ptr<Api> connect(const std::string& user) {
    EXPECT_TRUE(server.set_certificate(certificate.pem, certificate.key_pem));
    const std::string file = folder.write(
        "config", cat("current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u}}]\n",
                      "clusters: [{name: c, cluster: {server: 'https://127.0.0.1:", server.port(),
                      "/prefix/', certificate-authority-data: ", base64_encode(certificate.pem),
                      "}}]\nusers: [{name: u, user: {", user, "}}]\n"));
    return Api::connect({file}).value();
  }

  // Its token is the number of times that it has run.
  std::unique_ptr<Api> connect_with_plugin() {
    const std::string script = folder.write(
        "login",
        cat(R"(echo >>"$0.runs"; printf '{"kind": "ExecCredential", "apiVersion": ")",
            kPluginVersion, R"sh(", "status": {"token": "%s"}}' "$(wc -l <"$0.runs")")sh"));
    return connect(cat("exec: {apiVersion: ", kPluginVersion,
                       ", interactiveMode: Never, command: sh, args: [", script, "]}"));
  }

  net::Response answer(const net::Request& request) {
    tokens.emplace_back(net::find_header(request.headers, "Authorization"));
    if (answers.empty()) return {.body = request.target};
    net::Response next = answers.front();
    answers.pop_front();
    return next;
  }

  Folder folder;
  net::Certificate certificate = net::certificate_for("127.0.0.1");
  std::deque<net::Response> answers;  // After these, the request's target is echoed.
  std::vector<std::string> tokens;
  net::Server server =
      net::Server::listen("127.0.0.1:0", std::bind_front(&ApiTest::answer, this), true).value();
};

TEST_F(ApiTest, KeepsThePathPrefixAndRereadsATokenFileAfter401) {
  folder.write("token", "old\n");
  const auto api = connect("tokenFile: token, token: unused");
  folder.write("token", "new\n");
  answers = {{401}};
  EXPECT_EQ(finish(api->call({.path = "/version"})).value(), "/prefix/version");
  EXPECT_THAT(tokens, ElementsAre("Bearer old", "Bearer new"));
}

TEST_F(ApiTest, GivesUpAfterASecond401WithoutShowingTheToken) {
  const auto api = connect("token: a-long-secret-token");
  answers.assign(2, {401, {}, "bad token a-long-secret-token"});
  EXPECT_THAT(error_of(finish(api->call({.path = "/"}))),
              AllOf(HasSubstr("log in again"), Not(HasSubstr("secret"))));
}

Task<bool> call_at_once(Api& api, std::size_t count) {
  const std::function<Task<>(std::size_t)> one = [&](std::size_t) -> Task<> {
    const Call call{.path = "/"};
    const Reply<std::string> reply = co_await api.call(call);
    EXPECT_EQ(error_of(reply), "no error");
  };
  co_await in_parallel(count, count, one);
  co_return true;
}

TEST_F(ApiTest, CallsShareOneRunOfThePluginUntil401) {
  const auto api = connect_with_plugin();
  finish(call_at_once(*api, 3));
  answers = {{401}};
  finish(call_at_once(*api, 1));
  EXPECT_THAT(tokens, ElementsAre("Bearer 1", "Bearer 1", "Bearer 1", "Bearer 1", "Bearer 2"));
}

TEST_F(ApiTest, OnlyPatientCallsWaitOutRetryAfterAndNotForEver) {
  const auto api = connect("token: t");
  const net::Response busy{429, {{"Retry-After", "0"}}, "Too many requests\n"};
  answers = {busy, busy};
  EXPECT_TRUE(finish(api->call({.path = "/"})));
  answers = {{429, {{"Retry-After", "10"}}}};
  EXPECT_EQ(finish(api->call({.path = "/", .patient = false})).error().retry_after, 10s);
  answers.assign(20, busy);
  const Failure failure = finish(api->call({.path = "/"})).error();
  EXPECT_EQ(failure.code, 429);
  EXPECT_THAT(failure.message, HasSubstr("429: Too many requests"));
}

TEST_F(ApiTest, AStreamsRefusalSaysWhichPermissionIsMissing) {
  const auto api = connect("token: t");
  answers = {{403, {}, R"({"kind": "Status", "code": 403, "reason": "Forbidden",
                           "message": "User \"me\" cannot watch resource \"nodes\""})"}};
  const Failure failure = finish(api->open({.path = "/"})).error();
  EXPECT_EQ(failure.code, 403);
  EXPECT_THAT(failure.message, AllOf(HasSubstr("cannot watch"), HasSubstr("RBAC")));
  const auto stream = finish(api->open({.path = "/w"})).value();
  EXPECT_EQ(finish(stream->read(30s)).value(), "/prefix/w");
}

TEST(DecodeStatus, ReadsProtobufAndSurvivesAnyPrefixOfIt) {
  const std::string body =
      "k8s\0\x12\x19\x1a\2no\x22\1R\x2a\x0d\x22\x09\x0a\1r\x12\1m\x1a\1f\x28\7\x30\xa6\3"s;
  const Failure failure = decode_status(body);
  EXPECT_EQ(failure.code, 422);
  EXPECT_EQ(failure.message, "no");
  EXPECT_EQ(failure.retry_after, 7s);
  EXPECT_THAT(failure.causes, ElementsAre(testing::FieldsAre("r", "m")));
  for (std::size_t size = 0; size < body.size(); ++size) {
    EXPECT_EQ(decode_status(body.substr(0, size)).code, 0);
  }
}

TEST(RunPlugin, SaysWhatWentWrongWithoutQuotingItsOutput) {
  const auto error = [](const char* script, Duration limit = net::kPatience) {
    const ExecPlugin plugin{kPluginVersion, "sh", {"-c", script}};
    return error_of(finish(run_plugin(plugin, limit)));
  };
  EXPECT_THAT(error("exit 3"), HasSubstr("exit status 3"));
  EXPECT_THAT(error("echo hunter2"), AllOf(HasSubstr("ExecCredential"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(error("exec yes"), HasSubstr("more than 1 MiB"));
  EXPECT_THAT(error("exec sleep 60", 20ms), HasSubstr("did not finish"));
  const ExecPlugin missing{.command = "/no/such/plugin", .install_hint = "get it\nhere"};
  EXPECT_THAT(error_of(finish(run_plugin(missing, 1s))), HasSubstr("get it here"));
}

}  // namespace
}  // namespace nodemark::kube
