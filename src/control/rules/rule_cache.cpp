#include "control/rules/rule_cache.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "control/probes.h"

namespace nodemark {
namespace {

using Event = kube::Informer::Event;

constexpr Duration kPublishPause = 20ms;

}  // namespace

RuleCache::RuleCache(kube::Api& api, std::vector<std::string> nodelabeler_namespaces,
                     Handlers handlers)
    : api_(api),
      namespaces_(std::move(nodelabeler_namespaces)),
      handlers_(std::move(handlers)),
      releaser_(
          api,
          {.changed = [this] { mark_dirty(); },
           .follows = [this](const RuleKind& kind) { return kinds_.at(&kind).informer->current(); },
           .knows_every_rule = [this] { return knows_every_rule(); },
           .failed = std::bind_front(&RuleCache::note_failure, this)}),
      recheck_(std::bind_front(&RuleCache::is_as_stored, this)) {
  for (const RuleKind* kind : kRuleKinds) {
    kinds_[kind].informer = std::make_unique<kube::Informer>(
        api, rule_collection(*kind),
        kube::Informer::Handlers{
            .put = kube::from_json(std::bind_front(&RuleCache::put, this, kind)),
            .erase = std::bind_front(&RuleCache::erase, this),
            .listed = [this, kind] { end_listing(kind); },
            .failed = std::bind_front(&RuleCache::note_failure, this, std::cref(*kind))});
  }
  spawn(publish());
}

void RuleCache::mark_dirty() {
  dirty_ = true;
  dirtied_.notify_all();
}

void RuleCache::erase(const Atom& source) {
  const auto known = rules_.extract(source);
  if (!known) return;
  log::info("rule deleted", {{"rule", source}});
  releaser_.rule_deleted(source, known.mapped().compiled.rule.birth.time);
  mark_dirty();
}

Result<Atom> RuleCache::put(const RuleKind* kind, Event event, JsonView object) {
  StoredRule stored = read_stored_rule(*kind, object, namespaces_);
  Rule& rule = stored.compiled.rule;
  Atom source = rule.source;
  if (event == Event::kDeleted) return source;
  const auto known = rules_.find(source);
  const bool same = known != rules_.end() && known->second.uid == stored.uid;
  if (same && known->second.generation == stored.generation &&
      known->second.valid() == stored.valid() &&
      known->second.compiled.rule.pause_note == rule.pause_note) {
    known->second.posted = std::move(stored.posted);
    handlers_.status_changed();
    return source;
  }
  // Only the version of an object that nothing has written to since tells when it was created. If
  // that is not known, a node of the same second counts as the younger, and is gated.
  const bool untouched = stored.generation == 1 && !stored.posted;
  rule.birth.order = same        ? known->second.compiled.rule.birth.order
                     : untouched ? rule.edited.order
                                 : 0;
  if (rule.edited.time == Time::max()) rule.edited.time = whole_seconds(wall_now());
  if (same && known->second.spec_hash == stored.spec_hash)
    rule.edited = known->second.compiled.rule.edited;
  rules_[source] = std::move(stored);
  releaser_.rule_exists(source);
  mark_dirty();
  return source;
}

void RuleCache::end_listing(const RuleKind* kind) {
  KindWatch& watch = kinds_.at(kind);
  if (!watch.answered || watch.unavailable != 0) {
    const auto count = std::ranges::count(
        rules_, kind, [](const auto& entry) { return entry.second.address.kind; });
    log::info("reading rules", {{"kind", kind->kind}, {"count", count}});
  }
  watch.logged.clear();
  watch.unavailable = 0;
  watch.answered = true;
  mark_dirty();
}

void RuleCache::note_failure(const RuleKind& kind, const kube::Failure& failure) {
  KindWatch& watch = kinds_.at(&kind);
  const bool missing = failure.code == 404;
  if (missing || failure.code == 403) {
    watch.unavailable = failure.code;
    if (!std::exchange(watch.answered, true)) mark_dirty();
  }
  if (missing) releaser_.crd_missing(kind);
  if (failure.code == 410 || std::exchange(watch.logged, failure.message) == failure.message)
    return;
  if (missing && &kind != &kNodeRule) return;
  log::warn("cannot read rules; their marks stay as they are",
            {{"kind", kind.kind},
             {"error", missing ? "the CRD is not installed: kubectl apply -f deploy/crds"
                               : failure.message}});
}

Task<> RuleCache::publish() {
  const auto answered = [](const auto& entry) { return entry.second.answered; };
  for (;;) {
    while (!dirty_ || !std::ranges::all_of(kinds_, answered)) co_await dirtied_.wait();
    std::vector<Rule> valid;
    for (const auto& [source, stored] : rules_) {
      if (stored.valid()) valid.push_back(stored.compiled.rule);
    }
    surplus_.clear();
    if (valid.size() > kMostRules) std::ranges::stable_sort(valid, {}, &Rule::birth);
    for (; valid.size() > kMostRules; valid.pop_back()) surplus_.insert(valid.back().source);
    dirty_ = false;
    published_ = true;
    handlers_.changed(
        RuleSet(std::move(valid), {.sources = releaser_.released(), .sees_stored_rules = true}));
    co_await sleep_for(kPublishPause);
  }
}

FleetMemory RuleCache::remembered(Time now) const {
  FleetMemory memory;
  for (const auto& [source, stored] : rules_) {
    if (auto one = stored.remembered(now)) memory[source] = std::move(*one);
  }
  return memory;
}

void RuleCache::release_deleted(const Decision& decision) {
  std::map<Atom, Atom> claimants;
  for (const auto& [source, state] : decision.sources) {
    const Atom& node = state.tally.example;
    if (!node.empty() && !rules_.contains(source) && RuleAddress::of(source))
      claimants.emplace(source, node);
  }
  releaser_.set_claimants(claimants);
}

Task<bool> RuleCache::knows_every_rule() {
  confirm();
  const SteadyTime limit = steady_now() + 2s;
  while (!followed() && steady_now() < limit) co_await sleep_for(kPublishPause);
  co_return followed();
}

Task<bool> RuleCache::is_as_stored(Atom source) {
  const std::optional<RuleAddress> address = RuleAddress::of(source);
  if (!address) co_return true;
  const kube::Call call{.path = address->path(), .options = {.urgent = true}};
  const kube::Reply<json::value> reply = co_await kube::call_json(api_, call);
  if (!reply && reply.error().code != 404) co_return false;
  const json::value object = reply.value_or(nullptr);
  const JsonView metadata = JsonView(object)["metadata"];
  const auto known = rules_.find(source);
  if (known == rules_.end() ? !reply
                            : known->second.uid == metadata["uid"].text() &&
                                  known->second.generation == metadata["generation"].integer()) {
    co_return true;
  }
  kinds_.at(address->kind).informer->relist();
  co_return false;
}

void RuleCache::confirm() {
  for (const auto& [kind, watch] : kinds_) watch.informer->confirm();
}

bool RuleCache::followed() const {
  return std::ranges::all_of(kinds_, [](const auto& entry) {
    return entry.second.unavailable != 0 || entry.second.informer->current();
  });
}

std::vector<std::string> RuleCache::troubles() const {
  std::vector<std::string> troubles;
  const bool none_served =
      std::ranges::all_of(kinds_, [](const auto& entry) { return entry.second.unavailable != 0; });
  for (const auto& [kind, watch] : kinds_) {
    const bool needed = kind == &kNodeRule && (watch.unavailable == 403 || none_served);
    if (watch.informer->current() || (watch.unavailable != 0 && !needed)) continue;
    troubles.push_back(watch.unavailable == 404 ? "the NodeRule CRD is not installed"
                                                : watch.informer->trouble());
  }
  if (troubles.empty() && !published_) troubles.emplace_back("the rules are being read");
  return troubles;
}

void RuleCache::update_metrics() const {
  for (const auto& [kind, watch] : kinds_) {
    record_silence(kind->plural, watch.unavailable == 0 ? watch.informer->silence() : 0s);
  }
}

}  // namespace nodemark
