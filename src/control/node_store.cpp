#include "control/node_store.h"

namespace nodemark {

Setbacks& TrackedNode::setbacks_or_new() {
  if (!setbacks) setbacks = std::make_unique<Setbacks>();
  return *setbacks;
}

TrackedNode* NodeStore::put(Node node, Origin origin, Time now) {
  TrackedNode& tracked = nodes_[node.name];
  Node& known = tracked.node;
  // A new list is believed even if its versions are lower, as they are after etcd is restored.
  const bool outdated =
      !known.name.empty() && tracked.listing == listing_ && node.version <= known.version;
  if (origin != Origin::kReply) tracked.vouched = listing_;
  if (outdated) return nullptr;
  if (known.uid != node.uid) {
    tracked = {.vouched = tracked.vouched};
    if (origin == Origin::kArrival) node.birth.order = node.version;
  } else {
    node.birth = known.birth;
    const bool rebooted = !known.boot_id().empty() && known.boot_id() != node.boot_id();
    node.rebooted = rebooted ? now : known.rebooted;
  }
  tracked.listing = listing_;
  known.version = node.version;
  if (known == node) return nullptr;
  known = std::move(node);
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
  for (const auto& [name, tracked] : nodes_) fleet.push_back({&tracked.node, &tracked.report});
  return fleet;
}

}  // namespace nodemark
