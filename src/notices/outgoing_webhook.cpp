#include "notices/outgoing_webhook.h"

#include "base/encoding.h"
#include "base/json.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "kube/pods.h"

namespace nodemark {
namespace {

constexpr int kMostSenders = 8, kMostAttempts = 3;
constexpr Duration kTimeout = 30s;
// A request that fails later than this may have been taken in, and is not sent again.
constexpr Duration kQuickFailure = 2s;
constexpr std::size_t kMostWaiting = 10000;

metrics::Counter posts("nodemark_notice_webhooks_total",
                       "Messages for the outgoing webhook, by result: sent or failed.");

std::string inside_json_string(std::string_view text) {
  const std::string quoted = json::serialize(json::string_view(text));
  return quoted.substr(1, quoted.size() - 2);
}

void give_up(std::string_view why) {
  posts.add({{"result", "failed"}});
  log::warn("cannot post a notice to the webhook", {{"error", why}});
}

}  // namespace

Result<OutgoingWebhook> OutgoingWebhook::open(const OutgoingWebhookSettings& settings,
                                              kube::Api& api) {
  std::optional<net::Url> proxy;
  if (!settings.proxy.empty()) {
    // NTH's help writes tcp://, which Go takes for an HTTP proxy.
    std::string text(trim(settings.proxy));
    if (to_lower(text).starts_with("tcp://")) text.replace(0, 3, "http");
    Result<net::Url> url = net::Url::parse(text);
    if (!url) return fail(cat("WEBHOOK_PROXY: ", url.error().message));
    proxy = std::move(*url);
  }
  Result<cloud::Endpoint> endpoint = cloud::Endpoint::open(trim(settings.url), std::move(proxy));
  if (!endpoint) return fail(cat("WEBHOOK_URL: ", endpoint.error().message));
  return OutgoingWebhook(std::move(*endpoint), settings, api);
}

void OutgoingWebhook::post(const Node& node, MessageTemplate::Fields fields) {
  MessageTemplate::Data data{std::move(fields)};
  for (const auto& [key, value] : node.labels) data.node_labels.emplace(key.str(), value.str());
  if (!settings_->body.reads_pods()) return enqueue(data);
  spawn(add_pods(drafts_.insert(drafts_.end(), {node.name, std::move(data)})));
}

void OutgoingWebhook::note_eviction(const Atom& node, const ObjectName& pod) {
  for (Draft& draft : drafts_) {
    if (draft.node == node) draft.pods.insert(pod);
  }
}

Task<> OutgoingWebhook::add_pods(std::list<Draft>::iterator draft) {
  const kube::Collection on_node = kube::pods_on(draft->node);
  const std::function<bool(const Pod&)> all;
  const kube::Reply<std::vector<Pod>> pods = co_await kube::list_pods(*api_, on_node, all);
  if (pods) {
    for (const Pod& pod : *pods) draft->pods.insert(pod.id);
  } else {
    log::warn("cannot list the pods for the webhook's message",
              {{"node", draft->node}, {"error", pods.error().message}});
  }
  for (const ObjectName& pod : draft->pods) draft->data.pods.push_back(pod.name.str());
  enqueue(draft->data);
  drafts_.erase(draft);
}

void OutgoingWebhook::enqueue(const MessageTemplate::Data& data) {
  if (waiting_.size() >= kMostWaiting) return give_up("too many messages are waiting");
  const net::Url& url = endpoint_.url();
  net::Request request{"POST", url.target(), settings_->headers};
  if (!url.user.empty() && net::find_header(request.headers, "Authorization").empty()) {
    request.headers.emplace_back("Authorization", net::basic_auth(url.user, url.password));
  }
  const bool form = to_lower(net::find_header(request.headers, "Content-Type"))
                        .starts_with("application/x-www-form-urlencoded");
  request.body = settings_->body.render(data, form ? net::percent_encode : inside_json_string);
  waiting_.push_back(std::move(request));
  if (senders_ == kMostSenders) return;
  ++senders_;
  spawn(send_waiting());
}

Task<> OutgoingWebhook::send_waiting() {
  while (!waiting_.empty()) {
    net::Request request = std::move(waiting_.front());
    waiting_.pop_front();
    co_await send(std::move(request));
  }
  --senders_;
}

Task<> OutgoingWebhook::send(net::Request request) {
  for (int attempt = 1;; ++attempt) {
    const SteadyTime began = steady_now();
    const Result<net::Response> reply = co_await endpoint_.send(request, kTimeout);
    if (reply && reply->status / 100 == 2) co_return posts.add({{"result", "sent"}});
    // A 504 is a gateway's word for a receiver that is slow.
    const bool passing =
        reply ? reply->status == 429 || (reply->status >= 500 && reply->status != 504)
              : steady_now() < began + kQuickFailure;
    if (!passing || attempt == kMostAttempts) {
      // The client's own error names the host.
      co_return give_up(reply ? cat("it answered ", reply->status)
                              : "no answer: check its address, its certificate and the proxy");
    }
    co_await sleep_for(back_off(attempt, 500ms, 5s));
  }
}

Task<> OutgoingWebhook::flush(Duration timeout) {
  const SteadyTime end = steady_now() + timeout;
  while ((senders_ > 0 || !drafts_.empty()) && steady_now() < end) co_await sleep_for(20ms);
}

}  // namespace nodemark
