#include "control/rules/releaser.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "kube/nodes.h"
#include "plan/rename.h"

namespace nodemark {
namespace {

// Deleting a CRD deletes its objects, though no one meant that. They get this long to come back.
constexpr Duration kRestoreDelay = 5min;
constexpr Duration kRecheckPause = 2s;

}  // namespace

Releaser::Releaser(kube::Api& api, Handlers handlers) : api_(api), handlers_(std::move(handlers)) {
  spawn(run());
}

std::set<Atom> Releaser::released() const {
  std::set<Atom> sources;
  for (const auto& [source, orphan] : released_) sources.insert(source);
  return sources;
}

void Releaser::rule_deleted(const Atom& source, Time created) {
  // This may be the new name of a rule whose release is under way, and have gone with its CRD.
  orphans_.merge(released_);
  orphans_[source] = {steady_now() + kRenameTime, created};
  orphaned_.notify_all();
}

void Releaser::rule_exists(const Atom& source) {
  orphans_.erase(source);
  released_.erase(source);
}

void Releaser::crd_missing(const RuleKind& kind) {
  const auto is_of_kind = [&](const auto& entry) {
    return RuleAddress::of(entry.first).value_or(RuleAddress()).kind == &kind;
  };
  if (std::ranges::any_of(orphans_, is_of_kind))
    releasable_from_[&kind] = steady_now() + kRestoreDelay;
}

void Releaser::set_claimants(const std::map<Atom, Atom>& claimants) {
  if (std::erase_if(released_,
                    [&](const auto& entry) { return !claimants.contains(entry.first); }) > 0)
    handlers_.changed();
  std::erase_if(orphans_, [&](const auto& entry) { return !claimants.contains(entry.first); });
  for (const auto& [source, node] : claimants) {
    if (released_.contains(source)) continue;
    const auto [orphan, added] = orphans_.emplace(source, Orphan{steady_now() + kRenameTime});
    orphan->second.node = node;
    if (added) orphaned_.notify_all();
  }
}

Task<bool> Releaser::is_gone(RuleAddress address, Orphan orphan) {
  const RuleKind& kind = *address.kind;
  if (!handlers_.follows(kind)) co_return false;
  // The object is read first: a CRD in good order afterwards was not the cause of its absence.
  const kube::Call get_rule{.path = address.path()};
  const kube::Reply<std::string> object = co_await api_.call(get_rule);
  if (object || object.error().code != 404) co_return false;
  const kube::Call get_crd{.path = cat("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/",
                                       kind.plural, ".", kind.group)};
  const kube::Reply<json::value> crd = co_await kube::call_json(api_, get_crd);
  if (!crd && crd.error().code != 404) {
    handlers_.failed(
        kind, {.message = cat("cannot check the CRD before a release: ", crd.error().message)});
    co_return false;
  }
  const json::value definition = crd.value_or(nullptr);
  const JsonView metadata = JsonView(definition)["metadata"];
  if (!metadata || metadata["deletionTimestamp"]) {
    releasable_from_[&kind] = steady_now() + kRestoreDelay;
    co_return false;
  }
  if (!orphan.created && steady_now() < releasable_from_[&kind]) co_return false;
  // A CRD can be replaced too quickly to be missed, or before this process starts. An object older
  // than it went with the last one.
  const Time installed = metadata["creationTimestamp"].time().value_or(Time());
  if (wall_now() >= installed + kRestoreDelay) co_return true;
  if (orphan.created) co_return *orphan.created >= installed;
  // It is at least as old as the write that recorded its claims.
  const kube::Reply<std::optional<Time>> written = co_await kube::last_patched(api_, orphan.node);
  co_return written && written->value_or(installed) >= installed;
}

Task<> Releaser::run() {
  for (;;) {
    const auto next =
        std::ranges::min_element(orphans_, {}, [](const auto& e) { return e.second.due; });
    if (next == orphans_.end() || steady_now() < next->second.due) {
      const bool none = next == orphans_.end();
      co_await orphaned_.wait_for(
          none ? 1h : std::chrono::ceil<Duration>(next->second.due - steady_now()));
      continue;
    }
    const Atom source = next->first;
    const SteadyTime recheck = next->second.due = steady_now() + kRecheckPause;
    const RuleAddress address = RuleAddress::of(source).value_or(RuleAddress{&kNodeRule});
    bool gone = co_await is_gone(address, next->second);
    if (gone) gone = co_await handlers_.knows_every_rule();
    // It may have come back meanwhile, and even been deleted again.
    const auto still = orphans_.find(source);
    if (!gone || still == orphans_.end() || still->second.due != recheck) continue;
    log::info("releasing the marks of a deleted rule", {{"rule", source}});
    released_.insert(orphans_.extract(still));
    handlers_.changed();
  }
}

}  // namespace nodemark
