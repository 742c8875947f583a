#include "control/node_store.h"

#include <algorithm>

namespace nodemark {

Setbacks& TrackedNode::setbacks_or_new() {
  if (!setbacks) setbacks = std::make_unique<Setbacks>();
  return *setbacks;
}

// A new list is believed even if its versions are lower, as they are after etcd is restored.
bool NodeStore::knows(const Atom& name, std::uint64_t version) const {
  const auto found = nodes_.find(name);
  return found != nodes_.end() && found->second.listing == listing_ &&
         version <= found->second.node.version;
}

void NodeStore::set_report(TrackedNode& tracked, const Report& report) {
  constexpr std::size_t kRemembered = 16;
  const auto same = std::ranges::find(
      recent_reports_, report, [](auto& kept) -> auto& { return *kept; });
  if (same != recent_reports_.end()) {
    tracked.report = *same;
    return;
  }
  tracked.report = recent_reports_.emplace_front(std::make_shared<const Report>(report));
  if (recent_reports_.size() > kRemembered) recent_reports_.pop_back();
}

TrackedNode* NodeStore::put(Node node, Origin origin, Time now) {
  const bool outdated = knows(node.name, node.version);
  TrackedNode& tracked = nodes_[node.name];
  Node& known = tracked.node;
  if (origin != Origin::kReply) tracked.vouched = listing_;
  if (outdated) return nullptr;
  if (!tracked.report || known.uid != node.uid) {
    tracked = {.vouched = tracked.vouched};
    set_report(tracked, {});
    if (origin == Origin::kArrival) node.birth.order = node.version;
  } else {
    node.birth = known.birth;
    const bool rebooted = !known.boot_id().empty() && known.boot_id() != node.boot_id();
    node.rebooted = rebooted ? now : known.rebooted;
  }
  tracked.listing = listing_;
  known.version = node.version;
  if (known == node) return nullptr;
  known = node;  // A copy reuses the memory in place, where a move would leave holes all over.
  return &tracked;
}

bool NodeStore::erase(const Node& deleted) {
  const TrackedNode* tracked = find(deleted.name);
  if (tracked == nullptr) return false;
  if (tracked->node.uid != deleted.uid && tracked->node.version > deleted.version) return false;
  return nodes_.erase(deleted.name) > 0;
}

std::vector<Atom> NodeStore::end_listing() {
  std::vector<Atom> gone;
  for (const auto& [name, tracked] : nodes_) {
    if (tracked.vouched != listing_) gone.push_back(name);
  }
  for (const Atom& name : gone) nodes_.erase(name);
  return gone;
}

TrackedNode* NodeStore::find(const Atom& name) {
  const auto found = nodes_.find(name);
  return found != nodes_.end() ? &found->second : nullptr;
}

std::vector<Atom> NodeStore::names() const {
  std::vector<Atom> names;
  names.reserve(size());
  for (const auto& [name, tracked] : nodes_) names.push_back(name);
  return names;
}

std::vector<Assessed> NodeStore::fleet() const {
  std::vector<Assessed> fleet;
  fleet.reserve(size());
  for (const auto& [name, tracked] : nodes_) fleet.push_back({&tracked.node, tracked.report.get()});
  return fleet;
}

}  // namespace nodemark
