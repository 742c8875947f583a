// Where the receivers hand in what they have heard, and where the reconciler picks it up.
#pragma once

#include <list>
#include <map>
#include <unordered_map>
#include <vector>

#include "control/reconciler.h"
#include "notices/reporter.h"
#include "plan/notice_rules.h"
#include "plan/notices.h"

namespace nodemark {

// A notice that is not over, as of its node's last plan.
struct TrackedNotice {
  Notice notice;
  Actions actions;
  bool stored = false;    // The node carries it, or cannot be made to.
  bool marked = false;    // It is in force, and its first marks are on the node.
  bool finished = false;  // Its pods have stopped, and so have those of every urgent notice.
  std::optional<SteadyTime> heard_at;  // Unless this process found it taken up already.
  bool worked_on = false;              // This process saw it unfinished.
  bool unmarked_here = false;          // And saw it before its marks.
  bool told_late = false;  // Its date has passed with pods left, and that has been reported.

  // Whether pods are still being moved off its node.
  bool draining(const Node& node) const;
};

// It must outlive the event loop's run.
class NoticeTracker final : public NoticeSource {
 public:
  // Acts on the notices of `receivers` only.
  NoticeTracker(Reconciler& reconciler, NoticeReporter& reporter, const NoticePolicy& policy,
                std::vector<Receiver> receivers);

  // After each plan, for each stored notice.
  std::vector<std::function<void(const Node&, const TrackedNotice&)>> on_tracked;

  // What a metadata service lists now, in place of what it listed before.
  void show(const Atom& node, NoticeNews news);
  // Waits until the node carries the news. False if the node or the leadership goes first.
  Task<bool> deliver(Atom node, NoticeNews news);

  // Valid until the next co_await. Null if the notice is over, or its node is gone.
  const TrackedNotice* find(const Atom& node, const Atom& source);
  // Ends early when any of them changes.
  Task<> wait_for(Duration timeout) { return changed_.wait_for(timeout); }

  Briefing brief(const Node& node, Time now) override;
  void waits(const Atom& node, const Atom& source, std::string reason) override;
  void planned(const Node& node, const NodePlan& plan) override;

 private:
  struct Delivery {
    NoticeNews news;
    bool stored = false;
  };
  // Kept only for a node that has notices or news.
  struct NodeState {
    Atom uid;
    std::optional<NoticeNews> shown;
    std::list<std::shared_ptr<Delivery>> deliveries;
    std::vector<Notice> notices;  // As last briefed.
    bool in_memory = false;       // They cannot go on the node: it is a dry run, or `unreadable`.
    std::string unreadable;
    std::vector<std::string> told;  // The mistakes in its annotations that have been reported.
    std::map<Atom, TrackedNotice> tracked;  // By source.
    std::map<Atom, Obstacle> obstacles;     // The same. Newer than what the notices say.
  };

  bool is_mine(const Notice& notice) const;
  void settle(NodeState& state, const Node& node, Time now) const;
  void follow(TrackedNotice& entry, const Node& node, const NodePlan& plan, bool urgent_work_left);
  void note_obstacle(NodeState& state, const Atom& node, const Atom& source, Obstacle obstacle);
  void report_mistakes(NodeState& state, const Node& node,
                       const std::vector<std::string>& mistakes);
  void forget_deleted_nodes();

  Reconciler& reconciler_;
  NoticeReporter& reporter_;
  const NoticePolicy& policy_;
  std::vector<Receiver> receivers_;
  std::vector<std::string> prefixes_;
  std::unordered_map<Atom, NodeState> nodes_;
  SteadyTime swept_;
  Signal changed_;
};

}  // namespace nodemark
