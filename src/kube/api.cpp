#include "kube/api.h"

#include <algorithm>

#include "base/metrics.h"
#include "base/text.h"
#include "kube/login.h"
#include "kube/status.h"

namespace nodemark::kube {
namespace {

constexpr int kMostWaits = 5;
constexpr Duration kLongestWait = 30s;
// How long an urgent call waits for a connection that was idle, and after a Retry-After.
constexpr Duration kUrgentWait = 1s;
constexpr std::size_t kLargestStatus = std::size_t{64} << 10U;

metrics::Counter requests("nodemark_api_requests_total",
                          "Requests to the API server, by method and HTTP status (0: no answer).");

// The body is in `response`, unless the caller asked for a stream and the request succeeded.
struct Answer {
  net::Response response;
  std::unique_ptr<net::Stream> stream;

  bool succeeded() const { return response.status / 100 == 2; }
};

Task<Result<Answer>> fetch(net::Client& client, net::Request request, const Call& call) {
  const auto reuse_timeout = call.options.urgent ? std::optional(kUrgentWait) : std::nullopt;
  Result<net::Response> response =
      co_await client.send(std::move(request), call.timeout, reuse_timeout);
  if (!response) co_return pass_on(response);
  co_return Answer{std::move(*response)};
}

Task<Result<Answer>> fetch_stream(net::Client& client, net::Request request, const Call& call) {
  const SteadyTime deadline = steady_now() + call.timeout;
  auto stream = co_await client.open(std::move(request), call.timeout);
  if (!stream) co_return pass_on(stream);
  Answer answer{(*stream)->head()};
  if (answer.succeeded()) answer.stream = std::move(*stream);
  while (!answer.succeeded() && answer.response.body.size() < kLargestStatus) {
    const auto piece =
        co_await (*stream)->read(std::chrono::ceil<Duration>(deadline - steady_now()));
    if (!piece || piece->empty()) break;
    answer.response.body += *piece;
  }
  co_return answer;
}

Failure refusal(net::Response response, const Config& config, const std::string& token) {
  // A gateway may quote the request. No real token is as short as a word of a message.
  constexpr std::size_t kShortestToken = 12;
  for (std::size_t at = 0; token.size() >= kShortestToken &&
                           (at = response.body.find(token, at)) != std::string::npos;) {
    response.body.replace(at++, token.size(), token.size(), '*');
  }
  Failure failure = decode_status(response.body);
  if (failure.code == 0 || failure.message.empty()) {
    failure.message = cat(config.server.host_and_port(), " answered with HTTP status ",
                          response.status, failure.message.empty() ? "" : ": ", failure.message);
  }
  failure.code = response.status;
  if (const auto seconds = parse_integer(net::find_header(response.headers, "Retry-After"))) {
    failure.retry_after = std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, 3600));
  }
  if (failure.code == 401) {
    failure.message = cat("the API server does not accept the credentials of ", config.origin, " (",
                          failure.message, "); they may have expired: renew them or log in again");
  } else if (failure.code == 403 && failure.message.find("\" cannot ") != std::string::npos) {
    failure.message += "; grant that permission with RBAC, or use other credentials";
  }
  return failure;
}

class HttpApi final : public Api {
 public:
  explicit HttpApi(std::shared_ptr<Login> login) : login_(std::move(login)) {}

  Task<Reply<std::string>> call(Call call) override {
    Reply<Answer> answer = co_await persist(call, false);
    if (!answer) co_return pass_on(answer);
    co_return std::move(answer->response.body);
  }

  Task<Reply<std::unique_ptr<net::Stream>>> open(Call call) override {
    Reply<Answer> answer = co_await persist(call, true);
    if (!answer) co_return pass_on(answer);
    co_return std::move(answer->stream);
  }

  const std::string& default_namespace() const override {
    return login_->config().default_namespace;
  }

 private:
  net::Request request_for(const Call& call, const Session& session) const {
    const Config& config = login_->config();
    net::Request request{call.method, config.server.path + call.path, config.headers, call.body};
    request.headers.emplace_back("Accept", call.accept);
    if (!call.body.empty()) request.headers.emplace_back("Content-Type", call.content_type);
    if (!session.token.empty()) {
      request.headers.emplace_back("Authorization", "Bearer " + session.token);
    }
    return request;
  }

  Task<Reply<Answer>> attempt(const Call& call, bool streamed) {
    const Config& config = login_->config();
    const Result<std::shared_ptr<Session>> found = co_await login_->session(call.timeout);
    if (!found) {
      co_return tl::unexpected(Failure{.message = cat(config.origin, ": ", found.error().message)});
    }
    if (call.options.allowed && !call.options.allowed()) {
      co_return tl::unexpected(
          Failure{.message = "not sent, since it is no longer wanted", .withdrawn = true});
    }
    Session& session = **found;
    session.client.on_silence([this] { doubt(Doubt::kConnection); });
    net::Request request = request_for(call, session);
    const auto send = streamed ? fetch_stream : fetch;
    Result<Answer> answer = co_await send(session.client, std::move(request), call);
    count(call, answer ? answer->response.status : 0);
    if (!answer) {
      const bool distrusted =
          answer.error().message.find("its certificate is not") != std::string::npos;
      co_return tl::unexpected(Failure{
          .message = cat(answer.error().message,
                         distrusted ? "; check the certificate-authority and tls-server-name of "
                                    : "; check that the API server is up, at the address given by ",
                         config.origin)});
    }
    if (answer->succeeded()) co_return std::move(*answer);
    if (answer->response.status == 401) login_->reject(*found);
    co_return tl::unexpected(refusal(std::move(answer->response), config, session.token));
  }

  Task<Reply<Answer>> persist(const Call& call, bool streamed) {
    bool renewed = false;
    for (int waits = 0;;) {
      if (call.patient && !call.options.urgent && steady_now() < held_until_) {
        co_await sleep_for(std::chrono::ceil<Duration>(held_until_ - steady_now()));
      }
      Reply<Answer> answer = co_await attempt(call, streamed);
      if (answer) co_return answer;
      const Failure& failure = answer.error();
      if (failure.code == 401 && !std::exchange(renewed, true)) continue;
      const bool overloaded = failure.code == 429 || failure.code >= 500;
      if (!call.patient || !overloaded || !failure.retry_after) co_return answer;
      held_until_ =
          std::max(held_until_, steady_now() + std::min(*failure.retry_after, kLongestWait));
      if (++waits > kMostWaits) co_return answer;
      if (call.options.urgent) co_await sleep_for(std::min(*failure.retry_after, kUrgentWait));
    }
  }

  static void count(const Call& call, int status) {
    requests.add({{"method", call.method}, {"code", cat(status)}});
  }

  std::shared_ptr<Login> login_;
  SteadyTime held_until_;
};

}  // namespace

void Api::doubt(Doubt cause) {
  for (const auto& doubter : std::vector(doubters_)) {
    if (const auto listener = doubter.lock()) (*listener)(cause);
  }
}

void Api::on_doubt(const std::shared_ptr<std::function<void(Doubt)>>& listener) {
  std::erase_if(doubters_, [](const auto& doubter) { return doubter.expired(); });
  doubters_.push_back(listener);
}

Result<std::unique_ptr<Api>> Api::connect(const ConfigChoice& choice) {
  Result<Config> config = load_config(choice, environment_variable);
  if (!config) return pass_on(config);
  Result<std::shared_ptr<Login>> login = Login::create(std::move(*config));
  if (!login) return pass_on(login);
  return std::make_unique<HttpApi>(std::move(*login));
}

Task<Reply<json::value>> call_json(Api& api, Call call) {
  const Reply<std::string> body = co_await api.call(call);
  if (!body) co_return pass_on(body);
  json::value object = parse_json(*body).value_or(nullptr);
  if (!object.is_object())
    co_return tl::unexpected(Failure{.message = cat(call.path, " is not a JSON object")});
  co_return object;
}

}  // namespace nodemark::kube
