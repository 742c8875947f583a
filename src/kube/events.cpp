#include "kube/events.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "base/json.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "net/url.h"

namespace nodemark::kube {
namespace {

constexpr std::size_t kLongestQueue = 1000;
constexpr std::size_t kLongestMessage = 1024, kLongestName = 128;
constexpr int kMostAttempts = 3;
// As client-go: a burst for each object, and then one Event in each period. Warnings may go
// further, so that routine Events cannot silence them.
constexpr int kBurst = 25, kBurstOfWarnings = 35;
constexpr Duration kPeriod = 5min;

std::size_t hash_of(const auto&... parts) { return std::hash<std::string>()(cat(parts...)); }

// The Events of an object with no namespace are looked for in "default".
Call creation(const Event& event, Time time, std::string_view instance) {
  const Subject& subject = event.subject;
  const std::string ns = subject.ns.empty() ? "default" : subject.ns;
  json::object annotations;
  for (const auto& [key, value] : event.annotations) annotations[key.view()] = value.view();
  const json::object body{{"apiVersion", "v1"},
                          {"kind", "Event"},
                          {"metadata", json::object{{"name", cat("nodemark.", random_hex(8))},
                                                    {"namespace", ns},
                                                    {"annotations", annotations}}},
                          {"involvedObject", json::object{{"apiVersion", subject.api_version},
                                                          {"kind", subject.kind},
                                                          {"namespace", subject.ns},
                                                          {"name", subject.name},
                                                          {"uid", subject.uid}}},
                          {"type", event.warning ? "Warning" : "Normal"},
                          {"reason", truncate(event.reason, kLongestName)},
                          {"message", truncate(event.message, kLongestMessage)},
                          {"source", json::object{{"component", "nodemark"}}},
                          {"reportingComponent", "nodemark"},
                          {"reportingInstance", truncate(instance, kLongestName)},
                          {"firstTimestamp", format_time(time)},
                          {"lastTimestamp", format_time(time)},
                          {"count", 1}};
  return {.method = "POST",
          .path = cat("/api/v1/namespaces/", net::percent_encode(ns), "/events"),
          .body = json::serialize(body),
          .timeout = 10s,
          .patient = false};
}

}  // namespace

struct EventRecorder::State {
  struct Queued {
    Event event;
    Time time;
  };
  struct History {
    std::size_t last_event = 0;  // Hashed.
    SteadyTime paid_until;       // Each Event moves it on by one period.
  };

  Api& api;
  std::string instance;
  std::deque<Queued> queue;
  std::unordered_map<std::size_t, History> histories;  // By hashed subject.
  SteadyTime swept = steady_now();
  bool sending = false, warned = false;
  Signal idle;

  bool admit(const Event& event) {
    const SteadyTime now = steady_now();
    if (now - swept > kPeriod) {
      std::erase_if(histories, [&](const auto& entry) { return entry.second.paid_until <= now; });
      swept = now;
    }
    const Subject& subject = event.subject;
    History& history = histories[hash_of(subject.kind, subject.ns, "/", subject.name, subject.uid)];
    const std::size_t hash = hash_of(event.reason, "/", event.message);
    const bool repeat = history.last_event == hash && history.paid_until > now;
    const int burst = event.warning ? kBurstOfWarnings : kBurst;
    if (repeat || history.paid_until > now + (burst - 1) * kPeriod) return false;
    history = {hash, std::max(history.paid_until, now) + kPeriod};
    return true;
  }

  // In a flood, a warning takes the place of the oldest Event that is not one.
  bool make_room(const Event& event) {
    if (queue.size() < kLongestQueue) return true;
    if (!event.warning) return false;
    const auto normal =
        std::ranges::find(queue, false, [](const Queued& queued) { return queued.event.warning; });
    if (normal == queue.end()) return false;
    queue.erase(normal);
    return true;
  }

  static Task<> send_all(std::shared_ptr<State> self) {
    while (!self->queue.empty()) {
      const Call call =
          creation(self->queue.front().event, self->queue.front().time, self->instance);
      self->queue.pop_front();
      co_await self->send(call);
    }
    self->sending = false;
    self->idle.notify_all();
  }

  // Every attempt has the same name, so one whose answer was lost makes the next a 409.
  Task<> send(const Call& call) {
    for (int attempt = 1;; ++attempt) {
      const Reply<std::string> sent = co_await api.call(call);
      if (sent || sent.error().code == 409) co_return;
      const Failure& failure = sent.error();
      const bool passing = failure.code == 0 || failure.code == 429 || failure.code >= 500;
      if (!passing || attempt == kMostAttempts) co_return report(failure);
      co_await sleep_for(back_off(attempt, 500ms, 2s));
    }
  }

  void report(const Failure& failure) {
    const bool first_refusal = failure.code == 403 && !std::exchange(warned, true);
    log::write(first_refusal ? log::Level::kWarning : log::Level::kDebug,
               "cannot record an Event; carrying on without it", {{"error", failure.message}});
  }
};

Subject Subject::of(const Node& node) {
  return {.api_version = "v1", .kind = "Node", .name = node.name.str(), .uid = node.uid.str()};
}

EventRecorder::EventRecorder(Api& api, std::string instance)
    : state_(new State{api, std::move(instance)}) {}

void EventRecorder::record(Event event) {
  if (!state_->admit(event) || !state_->make_room(event)) return;
  state_->queue.push_back({std::move(event), wall_now()});
  if (!std::exchange(state_->sending, true)) spawn(State::send_all(state_));
}

Task<> EventRecorder::flush(Duration timeout) {
  const std::shared_ptr<State> state = state_;
  if (state->sending) co_await state->idle.wait_for(timeout);
}

}  // namespace nodemark::kube
