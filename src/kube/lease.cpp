#include "kube/lease.h"

#include <algorithm>

#include "base/json.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "kube/collection.h"
#include "net/url.h"

namespace nodemark::kube {
namespace {

// The server takes exactly six fractional digits.
std::string micro_time() { return format_time(wall_now(), 6); }

}  // namespace

struct Election::State {
  // Both clocks, since the steady one stands still while the machine is suspended.
  struct Moment {
    SteadyTime steady = steady_now();
    Time wall = wall_now();
    Duration age() const {
      return std::max(std::chrono::floor<Duration>(steady_now() - steady), wall_now() - wall);
    }
  };

  Api& api;
  std::string collection, name, identity;
  std::function<void(bool)> changed;
  LeaseTiming timing;

  json::value lease = json::object();  // As last seen, even if it has since been deleted.
  bool exists = false;
  SteadyTime seen_to_change;      // Expiry counts from here, as the holder's clock may be wrong.
  std::optional<Moment> renewed;  // When the last renewal that succeeded was sent.
  std::string trouble;
  bool announced = false, standing = true, running = true;
  Signal wake, deadline_moved, finished;

  bool leading() const { return standing && renewed && renewed->age() < timing.renew_deadline; }
  JsonView spec() const { return JsonView(lease)["spec"]; }
  std::string_view holder() const { return spec()["holderIdentity"].text(); }

  bool held_by_another() const {
    const std::int64_t seconds = spec()["leaseDurationSeconds"].integer().value_or(0);
    return timing.waits_for_holder && !holder().empty() && holder() != identity &&
           to_seconds(steady_now() - seen_to_change) < static_cast<double>(seconds);
  }

  void announce() {
    const bool leads = leading();
    if (std::exchange(announced, leads) != leads && changed) changed(leads);
  }

  void stop() {
    standing = false;
    wake.notify_all();
    deadline_moved.notify_all();
  }

  static Task<> stand(std::shared_ptr<State> self) {
    while (self->standing) {
      const Reply<> outcome = co_await self->take_or_renew();
      self->report(outcome);
      self->announce();
      const LeaseTiming& timing = self->timing;
      const Duration poll = random_between(timing.poll_every / 2, timing.poll_every);
      if (!self->standing) break;
      co_await self->wake.wait_for(outcome && self->leading() ? timing.renew_every : poll);
    }
    self->running = false;
    self->finished.notify_all();
  }

  // Announces a loss on time, however long a request hangs.
  static Task<> watch_deadline(std::shared_ptr<State> self) {
    while (self->standing) {
      const std::optional<Moment> renewed = self->leading() ? self->renewed : std::nullopt;
      self->announce();
      if (!self->standing) break;
      co_await self->deadline_moved.wait_for(renewed ? self->timing.renew_deadline - renewed->age()
                                                     : Duration::max());
    }
  }

  Task<Reply<>> take_or_renew() {
    if (leading()) {
      const Reply<> written = co_await claim();
      if (written || !lost_race(written.error())) co_return written;
    }
    const Reply<> fresh = co_await read();
    if (!fresh) co_return fresh;
    if (holder() != identity) renewed.reset();
    if (held_by_another() || !standing) co_return Reply<>();
    const Reply<> written = co_await claim();
    if (written || !lost_race(written.error())) co_return written;
    co_return Reply<>();
  }

  bool lost_race(const Failure& failure) const {
    return failure.code == 409 || (failure.code == 404 && exists);
  }

  Task<Reply<>> read() {
    const Call call{.path = path()};
    const Reply<> answered = co_await exchange(call);
    if (answered || answered.error().code != 404) co_return answered;
    // The holder of a deleted Lease does not know yet, so its term must still run out.
    if (std::exchange(exists, false)) seen_to_change = steady_now();
    co_return Reply<>();
  }

  Task<Reply<>> claim() {
    const Moment sent;
    const Call call = update(identity, std::chrono::ceil<std::chrono::seconds>(timing.duration));
    const Reply<> written = co_await exchange(call);
    if (!written) co_return written;
    announce();  // A term that ran out meanwhile must be seen to end before the next begins.
    renewed = sent;
    deadline_moved.notify_all();
    co_return written;
  }

  Task<> release() {
    for (int attempt = 0; attempt < 2 && exists && holder() == identity; ++attempt) {
      const Call call = update("", 1s);
      const Reply<> written = co_await exchange(call);
      if (written || !lost_race(written.error())) co_return report(written);
      const Reply<> fresh = co_await read();
      if (!fresh) co_return report(fresh);
    }
  }

  std::string path() const { return cat(collection, "/", net::percent_encode(name)); }

  // Carries the resourceVersion last seen, so of two racing writers one gets 409.
  Call update(std::string_view new_holder, std::chrono::seconds duration) const {
    json::object next = exists ? lease.get_object() : json::object();
    next["apiVersion"] = "coordination.k8s.io/v1";
    next["kind"] = "Lease";
    object_at(next, "metadata")["name"] = name;
    json::object& fields = object_at(next, "spec");
    if (!new_holder.empty() && (!exists || new_holder != holder())) {
      fields["acquireTime"] = micro_time();
      fields["leaseTransitions"] = spec()["leaseTransitions"].integer().value_or(-1) + 1;
    }
    fields["holderIdentity"] = new_holder;
    fields["leaseDurationSeconds"] = duration.count();
    fields["renewTime"] = micro_time();
    return {exists ? "PUT" : "POST", exists ? path() : collection, json::serialize(next)};
  }

  // Remembers the Lease that comes back. The time limit leaves room for a second try in a term.
  Task<Reply<>> exchange(Call call) {
    call.patient = false;
    call.timeout = (timing.renew_deadline - timing.renew_every) * 2 / 5;
    Reply<json::value> parsed = co_await call_json(api, call);
    if (!parsed) co_return pass_on(parsed);
    if (!JsonView(*parsed)["metadata"]["resourceVersion"]) {
      co_return unusable({"the answer is not a Lease"});
    }
    const JsonView old_spec = spec(), new_spec = JsonView(*parsed)["spec"];
    if (!old_spec || !new_spec || *old_spec.value() != *new_spec.value()) {
      seen_to_change = steady_now();
    }
    lease = std::move(*parsed);
    exists = true;
    co_return Reply<>();
  }

  void report(const Reply<>& outcome) {
    if (outcome) return trouble.clear();
    const std::string now = cat("cannot use Lease ", name, ": ", outcome.error().message);
    if (std::exchange(trouble, now) == now) return;
    log::warn("cannot use the Lease", {{"lease", name}, {"error", outcome.error().message}});
  }
};

Election::Election(Api& api, const std::string& ns, std::string name, std::string identity,
                   std::function<void(bool leading)> changed, LeaseTiming timing)
    : state_(new State{
          api, cat("/apis/coordination.k8s.io/v1/namespaces/", net::percent_encode(ns), "/leases"),
          std::move(name), std::move(identity) + "_" + random_hex(4), std::move(changed), timing}) {
  spawn(State::stand(state_));
  spawn(State::watch_deadline(state_));
}

Election::~Election() {
  state_->announced = false;
  state_->stop();
}

bool Election::leading() const { return state_->leading(); }
std::string Election::trouble() const { return state_->trouble; }

Task<> Election::resign() {
  const std::shared_ptr<State> state = state_;
  state->stop();
  state->announce();
  // A renewal under way could otherwise land after the release.
  if (state->running) co_await state->finished.wait_for(state->timing.renew_every);
  co_await state->release();
}

}  // namespace nodemark::kube
