#include "notices/queue_reader.h"

#include <algorithm>

#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"

namespace nodemark {
namespace {

using cloud::aws::Message;

constexpr std::string_view kSource = "SQS_MONITOR";
constexpr int kReceivers = 3;  // One long poll often brings fewer messages than are waiting.
constexpr std::size_t kMostInHand = 10000;
constexpr Duration kNodeWait = 10s;    // A new Node gets its providerID a little later.
constexpr Duration kLaunchWait = 2h;   // No hook waits longer without a heartbeat.
constexpr Duration kDryRunPause = 5s;  // Its messages stay visible, so they would come at once.

metrics::Counter messages("nodemark_queue_messages_total",
                          "Queue messages, by what became of them.");
metrics::Gauge tagged_nodes("nth_tagged_nodes", "Nodes whose instance has the managed tag.");
metrics::Gauge tagged_instances("nth_tagged_instances", "Running instances that have that tag.");

void keep_latest(std::optional<Time>& latest, Time time) {
  latest = std::max(latest.value_or(time), time);
}

void report(std::string_view what, std::string_view about, std::string_view error) {
  NoticeReporter::count_error(kSource);
  log::warn(what, {{"about", truncate(about, 100)}, {"error", error}});
}

// By verdict, for the metric.
constexpr std::array<std::string_view, 7> kResults{"",        "stored",    "harmless", "launch",
                                                   "no_node", "unmanaged", "malformed"};

}  // namespace

QueueReader::QueueReader(Reconciler& reconciler, NoticeTracker& tracker, NoticeReporter& reporter,
                         cloud::aws::Account& account, const QueueSettings& settings)
    : reconciler_(reconciler),
      tracker_(tracker),
      reporter_(reporter),
      account_(account),
      settings_(settings) {
  for (int i = 0; i < (reconciler_.dry_run() ? 1 : kReceivers); ++i) spawn(receive());
}

Task<> QueueReader::receive() {
  for (int failures = 0;;) {
    if (!reconciler_.may_write() || !reconciler_.listed() || handles_.size() >= kMostInHand) {
      if (std::exchange(failures, 0) > 0) reporter_.polled(kSource, "");
      co_await sleep_for(reconciler_.listed() ? 250ms : 20ms);
      continue;
    }
    // After a failure it does not wait for messages, so that recovery shows at once.
    const SteadyTime began = steady_now();
    auto deliveries = co_await account_.receive(failures > 0 ? 0s : 20s,
                                                reconciler_.dry_run() ? 0s : settings_.visibility);
    reporter_.polled(kSource, deliveries ? "" : deliveries.error().message);
    if (!deliveries) {
      co_await sleep_for(back_off(++failures, 250ms, 5s));
      continue;
    }
    failures = 0;
    for (cloud::aws::Delivery& delivery : *deliveries) {
      if (handles_.insert_or_assign(delivery.id, delivery.handle).second) {
        spawn(consume(std::move(delivery)));
      }
    }
    if (reconciler_.dry_run() && !deliveries->empty()) co_await sleep_for(kDryRunPause);
    if (deliveries->empty() && steady_now() < began + 100ms) co_await sleep_for(100ms);
  }
}

Task<> QueueReader::consume(cloud::aws::Delivery delivery) {
  const Result<Message> message = cloud::aws::parse_message(delivery.body, delivery.sent);
  std::vector<Verdict> verdicts;
  if (!message) {
    report("cannot read a queue message", delivery.id, message.error().message);
    verdicts.emplace_back(Verdict::kMalformed);
  } else {
    const std::function<Task<>(std::size_t)> one = [&](std::size_t i) -> Task<> {
      const Verdict verdict = co_await act_on(*message, message->instances[i]);
      verdicts.push_back(verdict);
    };
    co_await in_parallel(message->instances.size(), 1000, one);
  }
  if (std::ranges::count(verdicts, Verdict::kRetry) == 0 && !reconciler_.dry_run()) {
    const Verdict verdict = std::ranges::count(verdicts, Verdict::kStored) > 0 ? Verdict::kStored
                            : verdicts.empty()                                 ? Verdict::kHarmless
                                                                               : verdicts.front();
    const cloud::aws::Reply<> deleted = co_await account_.delete_message(handles_.at(delivery.id));
    if (!deleted) report("cannot delete a queue message", delivery.id, deleted.error().message);
    const std::string_view result = kResults.at(static_cast<std::size_t>(verdict));
    messages.add({{"result", result}});
    log::debug("queue message", {{"id", delivery.id}, {"result", result}});
  }
  handles_.erase(delivery.id);
}

Task<QueueReader::Verdict> QueueReader::act_on(const Message& message,
                                               const std::string& instance) {
  const Notice notice = message.notice_for(instance);
  if (message.type == Message::Type::kLaunch && notice.hook) {
    co_return co_await act_on_launch(notice, *notice.hook, instance);
  }
  // Every instance of the account sends its changes of state: those are not worth a wait.
  const bool launched = message.type == Message::Type::kLaunched;
  const bool running = launched || message.type == Message::Type::kRunning;
  const bool common = running || notice.kind == NoticeKind::kShutdown;
  const Time until = std::min(wall_now(), notice.issued) + (common ? 0s : kNodeWait);
  while (node_of(instance) == nullptr && wall_now() < until) co_await sleep_for(250ms);
  // The index may be a moment behind.
  if (node_of(instance) == nullptr) co_await sleep_for(250ms);
  // Only a cache that follows the cluster can say that there is no such node.
  const bool unknown = node_of(instance) == nullptr;
  if (!reconciler_.may_write() || (unknown && !reconciler_.troubles().empty()))
    co_return Verdict::kRetry;
  if (unknown && !(notice.hook && settings_.complete_unknown_hooks)) co_return Verdict::kNoNode;
  if (!running && !notice.ended) {
    if (const std::optional<Verdict> refusal = co_await check_tag(instance)) co_return *refusal;
  }
  const Node* node = node_of(instance);
  if (node == nullptr) {
    if (!unknown || !notice.hook) co_return Verdict::kRetry;
    co_return (co_await complete(*notice.hook, instance)) ? Verdict::kNoNode : Verdict::kRetry;
  }
  std::optional<Notice> news;
  if (running) {
    Starts& starts = starts_[instance];
    keep_latest(launched ? starts.launched : starts.running, notice.issued);
  } else {
    news = notice;
  }
  const bool stored = co_await tell_node(node->name, instance, std::move(news));
  co_return !stored ? Verdict::kRetry : running ? Verdict::kHarmless : Verdict::kStored;
}

Task<bool> QueueReader::tell_node(Atom node, const std::string& instance,
                                  std::optional<Notice> notice) {
  NoticeNews news{Receiver::kQueue};
  if (notice) news.received.push_back(std::move(*notice));
  if (const auto start = starts_.find(instance); start != starts_.end()) {
    news.running_since = start->second.running;
    news.launched = start->second.launched;
  }
  return tracker_.deliver(std::move(node), std::move(news));
}

// The message stays in the queue meanwhile, so a restart does not lose it.
Task<QueueReader::Verdict> QueueReader::act_on_launch(const Notice& launch,
                                                      const LifecycleHook& hook,
                                                      const std::string& instance) {
  if (const std::optional<Verdict> refusal = co_await check_tag(instance)) co_return *refusal;
  for (const SteadyTime until = steady_now() + kLaunchWait; steady_now() < until;) {
    if (!reconciler_.may_write()) co_return Verdict::kRetry;
    const Node* node = node_of(instance);
    if (node != nullptr && node->ready()) {
      if (!launch.warm_pool) keep_latest(starts_[instance].launched, launch.issued);
      const bool told = co_await tell_node(node->name, instance, std::nullopt);
      if (!told) co_return Verdict::kRetry;
      co_return (co_await complete(hook, instance)) ? Verdict::kLaunch : Verdict::kRetry;
    }
    co_await sleep_for(500ms);
  }
  co_return Verdict::kNoNode;
}

Task<std::optional<QueueReader::Verdict>> QueueReader::check_tag(const std::string& instance) {
  if (settings_.managed_tag.empty()) co_return std::nullopt;
  for (int attempt = 1;; ++attempt) {
    const auto tagged = co_await account_.has_tag(instance, settings_.managed_tag);
    // An instance that EC2 has forgotten has no tags to ask, and no pods to protect.
    if (tagged && tagged->value_or(true)) co_return std::nullopt;
    if (tagged) {
      log::info("notice passed over: the instance lacks the managed tag", {{"instance", instance}});
      co_return Verdict::kUnmanaged;
    }
    if (attempt == 3 || tagged.error().denied()) {
      report("cannot check the managed tag; the message stays", instance, tagged.error().message);
      co_return Verdict::kRetry;
    }
    co_await sleep_for(back_off(attempt, 250ms, 1s));
  }
}

Task<bool> QueueReader::complete(const LifecycleHook& hook, const std::string& instance) {
  if (reconciler_.dry_run()) co_return false;
  const cloud::aws::Reply<bool> completed = co_await account_.complete(hook, instance);
  if (!completed) report("cannot complete a lifecycle hook", instance, completed.error().message);
  if (completed) log::info("hook completed", {{"instance", instance}, {"hook", hook.name}});
  co_return completed.has_value();
}

const Node* QueueReader::node_of(const std::string& instance) {
  const auto look_up = [&]() -> const Node* {
    const auto found = nodes_.find(instance);
    const Node* node = found != nodes_.end() ? reconciler_.find(found->second) : nullptr;
    return node != nullptr && cloud::instance_of(node->provider_id) == instance ? node : nullptr;
  };
  if (const Node* node = look_up(); node != nullptr || steady_now() < indexed_ + 200ms) return node;
  nodes_.clear();
  for (const auto& [node, report, grants] : reconciler_.fleet()) {
    if (report->standing == Report::Standing::kDeparted) continue;
    if (cloud::cloud_of(node->provider_id) != "aws") continue;
    const auto [entry, added] =
        nodes_.try_emplace(std::string(cloud::instance_of(node->provider_id)), node->name);
    // A machine that joined again under another name has left an older Node behind.
    if (!added && reconciler_.find(entry->second)->birth.time < node->birth.time)
      entry->second = node->name;
  }
  std::erase_if(starts_, [&](const auto& entry) { return !nodes_.contains(entry.first); });
  indexed_ = steady_now();
  return look_up();
}

Task<> QueueReader::count_tagged() {
  for (;; co_await sleep_for(30s)) {
    while (!reconciler_.listed()) co_await sleep_for(250ms);
    const auto tagged = co_await account_.instances_tagged(settings_.managed_tag);
    if (!tagged) {
      log::warn("cannot count the tagged instances", {{"error", tagged.error().message}});
      continue;
    }
    tagged_instances.set(static_cast<double>(tagged->size()));
    tagged_nodes.set(static_cast<double>(std::ranges::count_if(
        *tagged, [&](const std::string& instance) { return node_of(instance) != nullptr; })));
  }
}

}  // namespace nodemark
