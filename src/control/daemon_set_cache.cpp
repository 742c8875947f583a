#include "control/daemon_set_cache.h"

#include <algorithm>

#include "kube/objects.h"
#include "kube/pods.h"
#include "kube/protobuf.h"
#include "plan/select.h"

namespace nodemark {

using Event = kube::Watch::Event;

DaemonSetCache::DaemonSetCache(kube::Api& api, Handlers handlers)
    : api_(api),
      handlers_(std::move(handlers)),
      watch_(api, kube::all_daemon_sets(),
             {.list_begins = [this] { incoming_.clear(); },
              .object = std::bind_front(&DaemonSetCache::take_daemon_set, this),
              .list_ends =
                  [this] {
                    daemon_sets_ = std::exchange(incoming_, {});
                    listed_ = true;
                    update_followers();
                    handlers_.changed();
                  },
              .failed = handlers_.failed}) {}

Result<> DaemonSetCache::take_daemon_set(Event event, std::string_view text) {
  const Result<json::value> object = parse_json(text);
  if (!object) return pass_on(object);
  Result<DaemonSet> read = kube::read_daemon_set(*object);
  if (!read) return pass_on(read);
  if (event == Event::kListed) {
    incoming_.push_back(std::move(*read));
    return {};
  }
  const auto known = std::ranges::find(daemon_sets_, read->id, &DaemonSet::id);
  if (known != daemon_sets_.end()) {
    if (event == Event::kModified && known->generation == read->generation) return {};
    daemon_sets_.erase(known);
  }
  if (event != Event::kDeleted) daemon_sets_.push_back(std::move(*read));
  update_followers();
  handlers_.changed();
  return {};
}

void DaemonSetCache::follow_gates(const RuleSet& rules) {
  named_.clear();
  for (const Rule& rule : rules.rules()) {
    if (rule.gate) named_.insert(rule.gate->daemon_sets.begin(), rule.gate->daemon_sets.end());
  }
  update_followers();
}

void DaemonSetCache::update_followers() {
  std::erase_if(followers_, [&](const auto& entry) {
    const ObjectName& id = entry.first;
    const auto found = std::ranges::find(daemon_sets_, id, &DaemonSet::id);
    if (named_.contains(id) && found != daemon_sets_.end() &&
        kube::pods_of(*found).label_selector == entry.second.selector) {
      return false;
    }
    drop_pods(id, {});
    std::erase(unread_, id);
    return true;
  });
  for (const DaemonSet& daemon_set : daemon_sets_) {
    if (named_.contains(daemon_set.id) && !followers_.contains(daemon_set.id)) follow(daemon_set);
  }
}

void DaemonSetCache::follow(const DaemonSet& daemon_set) {
  const ObjectName id = daemon_set.id;
  const kube::Collection pods = kube::pods_of(daemon_set);
  Follower& follower = followers_[id];
  follower.selector = pods.label_selector;
  unread_.push_back(id);
  const auto list_ends = [this, id, &follower] {
    drop_pods(id, std::exchange(follower.listed, {}));
    std::erase(unread_, id);
    handlers_.changed();
  };
  follower.watch = std::make_unique<kube::Watch>(
      api_, pods,
      kube::Watch::Handlers{[&follower] { follower.listed.clear(); },
                            std::bind_front(&DaemonSetCache::take_pod, this, id), list_ends,
                            handlers_.failed});
}

Result<> DaemonSetCache::take_pod(const ObjectName& owner, Event event, std::string_view message) {
  Result<Pod> pod = kube::decode_pod(message);
  if (!pod) return pass_on(pod);
  if (pod->node.empty() || !owns(owner, *pod)) return {};
  pod->labels = StringMap();
  pod->tolerations = std::vector<Toleration>();
  if (event == Event::kListed) followers_.at(owner).listed.insert(pod->uid);

  std::vector<Pod>& pods = pods_[pod->node];
  if (event != Event::kDeleted && std::ranges::count(pods, *pod) > 0) return {};
  std::erase_if(pods, [&](const Pod& other) { return other.id == pod->id; });
  if (event != Event::kDeleted) pods.push_back(*pod);
  if (pods.empty()) pods_.erase(pod->node);
  if (event != Event::kListed) handlers_.pod_changed(pod->node);
  return {};
}

void DaemonSetCache::drop_pods(const ObjectName& owner, const std::set<Atom>& kept) {
  for (auto& [node, pods] : pods_) {
    std::erase_if(pods,
                  [&](const Pod& pod) { return owns(owner, pod) && !kept.contains(pod.uid); });
  }
  std::erase_if(pods_, [](const auto& entry) { return entry.second.empty(); });
}

std::span<const Pod> DaemonSetCache::pods_on(const Atom& node) const {
  const auto found = pods_.find(node);
  return found != pods_.end() ? found->second : std::span<const Pod>();
}

std::string DaemonSetCache::trouble() const {
  for (const auto& [id, follower] : followers_) {
    if (!follower.watch->current()) return follower.watch->trouble();
  }
  return watch_.trouble();
}

}  // namespace nodemark
