#include "kube/watch.h"

#include <algorithm>

#include "base/log.h"
#include "base/metrics.h"
#include "base/random.h"
#include "kube/collection.h"
#include "kube/fields.h"
#include "kube/framer.h"
#include "kube/watch_event.h"
#include "net/url.h"

namespace nodemark::kube {
namespace {

// A quiet collection gets no bookmarks, so the server is asked to end each stream before the
// silence that counts as a dead connection.
constexpr Duration kShortestStream = 65s, kLongestStream = 80s, kDeadSilence = 90s;
constexpr Duration kFirstPause = 200ms, kLongestPause = 5s, kPauseWhileMissing = 2s;
// The server refuses an expired version with 200 and then an ERROR event, so a stream proves
// nothing until it has brought an event or lasted this long.
constexpr Duration kProbation = 250ms;
constexpr Duration kJustHeard = 1s;

metrics::Counter lists("nodemark_lists_total",
                       "Whole lists that watches have needed, by the collection's path.");

std::optional<Watch::Event> change_of(std::string_view type) {
  if (type == "ADDED") return Watch::Event::kAdded;
  if (type == "MODIFIED") return Watch::Event::kModified;
  if (type == "DELETED") return Watch::Event::kDeleted;
  return std::nullopt;
}

// Whether the server no longer has, or never had, the history that a watch asked for.
bool needs_list(const Failure& failure) {
  return failure.code == 410 || failure.code == 404 ||
         std::ranges::count(failure.causes, "ResourceVersionTooLarge", &Failure::Cause::reason) > 0;
}

Duration pause_after(const Failure& failure, int failures) {
  if (failure.code == 404) return kPauseWhileMissing;
  if (failure.code == 410 && failures == 1) return {};
  const Duration pause = back_off(failures, kFirstPause, kLongestPause);
  return std::max(random_between(pause / 2, pause),
                  std::min(failure.retry_after.value_or(Duration()), kLongestPause));
}

}  // namespace

struct Watch::State {
  Api& api;
  Collection collection;
  Handlers handlers;

  std::string version;  // To resume from; empty if the next step is a list.
  std::string trouble = cat(collection.path, " has not been listed yet");
  std::optional<SteadyTime> recovered;  // When the open stream will have passed its probation.
  SteadyTime heard = steady_now();
  int failures = 0;  // Since a stream last worked.
  std::string logged;
  bool stopped = false;
  std::optional<Doubt> doubted;
  net::Stream* stream = nullptr;
  Signal wake;

  bool current() const {
    return !doubted && (trouble.empty() || (recovered && steady_now() >= *recovered));
  }

  std::string listing_again() const { return cat(collection.path, " is being read again"); }

  void doubt(Doubt cause) {
    if (doubted != Doubt::kContents) doubted = cause;
    if (stream != nullptr) stream->close();
  }

  static Task<> run(std::shared_ptr<State> self) {
    while (!self->stopped) {
      const Reply<> outcome = co_await self->attempt();
      if (outcome || self->stopped || self->doubted) continue;
      self->report(outcome.error());
      if (self->stopped) break;
      co_await self->wake.wait_for(pause_after(outcome.error(), self->failures));
    }
  }

  // Ends well when the server ends the stream on time.
  Task<Reply<>> attempt() {
    const std::optional<Doubt> cause = std::exchange(doubted, std::nullopt);
    if (cause) trouble = listing_again();
    if (cause == Doubt::kContents) version.clear();
    if ((cause || failures > 0) && !version.empty()) {
      // A server restored from a backup meets a version from its future with endless silence.
      const Reply<ListSummary> newest = co_await glance(api, collection);
      if (!newest) co_return pass_on(newest);
      if (version_number(newest->version) < version_number(version)) version.clear();
    }
    if (version.empty() && !stopped) {
      const Reply<> listed = co_await list_all();
      if (!listed) co_return listed;
    }
    if (stopped) co_return Reply<>();
    co_return co_await follow();
  }

  Task<Reply<>> list_all() {
    const std::function<void()> begin = [this] {
      if (!stopped) handlers.list_begins();
    };
    const ObjectHandler each = [this](std::string_view object) -> Result<> {
      if (stopped) return fail("stopped");
      return handlers.object(Event::kListed, object);
    };
    begin();
    if (stopped) co_return Reply<>();
    const Reply<std::string> listed = co_await list(api, collection, each, begin);
    if (!listed) co_return pass_on(listed);
    lists.add({{"path", collection.path}});
    version = *listed;
    heard = steady_now();
    trouble.clear();
    if (!stopped) handlers.list_ends();
    co_return Reply<>();
  }

  Task<Reply<>> follow() {
    Call call =
        collection_call(collection, cat("watch=true&allowWatchBookmarks=true&timeoutSeconds=",
                                        random_between(kShortestStream, kLongestStream) / 1s,
                                        "&resourceVersion=", net::percent_encode(version)));
    call.patient = false;
    call.timeout = 10s;
    Reply<std::unique_ptr<net::Stream>> opened = co_await api.open(call);
    if (!opened) co_return pass_on(opened);
    const std::string first_version = version;
    heard = steady_now();
    const SteadyTime proven = heard + kProbation;
    recovered = proven;
    stream = opened->get();
    Reply<> outcome = co_await read_events();
    stream = nullptr;
    opened->reset();
    recovered.reset();
    if (version != first_version || steady_now() >= proven + kLongestPause) {
      if (!version.empty()) failures = 0;
      logged.clear();
    } else if (outcome && steady_now() < proven) {
      outcome = unusable({"the server ended the watch at once"});
    }
    if (outcome && !doubted) trouble.clear();
    co_return outcome;
  }

  Task<Reply<>> read_events() {
    Framer framer(collection.protobuf ? Framer::Style::kLengthPrefixed : Framer::Style::kLines);
    while (!stopped && !doubted) {
      const Result<std::string_view> bytes = co_await stream->read(kDeadSilence);
      if (!bytes) co_return unusable(bytes.error());
      heard = steady_now();
      if (bytes->empty()) break;
      const Reply<> taken = take_bytes(framer, *bytes);
      if (!taken) co_return taken;
    }
    if (framer.midway()) co_return unusable({"the watch ended in the middle of an event"});
    co_return Reply<>();
  }

  Reply<> take_bytes(Framer& framer, std::string_view bytes) {
    while (!bytes.empty() && !stopped) {
      const auto frame = framer.next(bytes);
      if (!frame) return give_up_stream(frame.error());
      const std::optional<std::string_view>& whole = *frame;
      if (!whole || whole->empty()) continue;
      const Result<WatchEvent> event = (collection.protobuf ? decode_event : parse_event)(*whole);
      if (!event) return give_up_stream(event.error());
      if (Reply<> taken = take_event(*event); !taken) return taken;
    }
    return {};
  }

  Reply<> take_event(const WatchEvent& event) {
    if (event.type == "ERROR") return tl::unexpected(event.failure);
    const std::optional<Event> change = change_of(event.type);
    if ((!change && event.type != "BOOKMARK") || event.version.empty()) {
      return give_up_stream({cat("cannot follow a watch event of type ", quote(event.type))});
    }
    trouble.clear();
    if (change) {
      const Result<> handled =
          handlers.object(*change, collection.protobuf ? event.message : event.object);
      if (!handled) return give_up_stream(handled.error());
    }
    version = event.version;
    return {};
  }

  // Resuming would only meet the same event again.
  Reply<> give_up_stream(const Error& error) {
    version.clear();
    return unusable(error);
  }

  void report(const Failure& failure) {
    ++failures;
    if (needs_list(failure)) version.clear();
    trouble = cat("cannot watch ", collection.path, ": ", failure.message);
    if (handlers.failed) return handlers.failed(failure);
    if (std::exchange(logged, trouble) == trouble) return;
    log::write(failure.code == 410 ? log::Level::kDebug : log::Level::kWarning,
               "watch failed; trying again",
               {{"path", collection.path}, {"error", failure.message}});
  }
};

Watch::Watch(Api& api, Collection collection, Handlers handlers)
    : state_(new State{api, std::move(collection), std::move(handlers)}),
      doubter_(std::make_shared<std::function<void(Doubt)>>(
          std::bind_front(&State::doubt, state_.get()))) {
  api.on_doubt(doubter_);
  spawn(State::run(state_));
}

Watch::~Watch() {
  state_->stopped = true;
  state_->wake.notify_all();
  if (state_->stream != nullptr) state_->stream->close();
}

bool Watch::current() const { return state_->current(); }

std::string Watch::trouble() const {
  if (current()) return {};
  return state_->doubted ? state_->listing_again() : state_->trouble;
}

void Watch::confirm() {
  if (current() && silence() >= kJustHeard) state_->doubt(Doubt::kContents);
}

void Watch::relist() { state_->doubt(Doubt::kContents); }

Duration Watch::silence() const {
  return std::chrono::floor<Duration>(steady_now() - state_->heard);
}

}  // namespace nodemark::kube
