// Every DaemonSet, and the pods of only those that gates name.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "kube/watch.h"
#include "plan/rule_set.h"

namespace nodemark {

class DaemonSetCache {
 public:
  struct Handlers {
    std::function<void()> changed;  // Something that may matter to any node.
    std::function<void(const Atom& node)> pod_changed;
    std::function<void(const kube::Failure&)> failed;
  };

  DaemonSetCache(kube::Api& api, Handlers handlers);

  void follow_gates(const RuleSet& rules);

  bool listed() const { return listed_; }
  std::span<const DaemonSet> daemon_sets() const { return daemon_sets_; }
  std::span<const Pod> pods_on(const Atom& node) const;
  std::span<const ObjectName> unread() const { return unread_; }
  // Empty if every watch is current.
  std::string trouble() const;
  Duration silence() const { return watch_.silence(); }

 private:
  struct Follower {
    std::string selector;
    std::set<Atom> listed;  // The uids seen by the list under way.
    std::unique_ptr<kube::Watch> watch;
  };

  Result<> take_daemon_set(kube::Watch::Event event, std::string_view text);
  Result<> take_pod(const ObjectName& owner, kube::Watch::Event event, std::string_view message);
  void follow(const DaemonSet& daemon_set);
  void update_followers();
  void drop_pods(const ObjectName& owner, const std::set<Atom>& kept);

  kube::Api& api_;
  Handlers handlers_;
  bool listed_ = false;
  std::vector<DaemonSet> daemon_sets_, incoming_;
  std::set<ObjectName> named_;
  std::map<ObjectName, Follower> followers_;
  std::vector<ObjectName> unread_;
  std::unordered_map<Atom, std::vector<Pod>> pods_;  // By node.
  kube::Watch watch_;
};

}  // namespace nodemark
