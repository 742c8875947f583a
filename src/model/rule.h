// The one rule model. Every outside format, and every notice, compiles to it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/mark.h"
#include "model/notice.h"
#include "model/selector.h"
#include "model/source.h"
#include "model/table.h"
#include "model/window.h"
#include "model/workload.h"

namespace nodemark {

// A number of nodes, or a percentage of them.
struct Amount {
  std::int64_t number = 0;
  bool percent = false;

  // "3" or "10%".
  static Result<Amount> parse(std::string_view text);
  // Rounded up.
  std::size_t of(std::size_t total) const {
    const auto size = static_cast<std::size_t>(number);
    return percent ? (total * size + 99) / 100 : size;
  }
  bool operator==(const Amount&) const = default;
};

struct MarkSpec {
  enum class Action : std::uint8_t {
    kSet,
    kSetIfAbsent,
    kRemove,
    // For NodeLabeler's `overwrite`: only if the node has a taint with this key, which then takes
    // this value and effect.
    kRetaint
  };
  Action action = Action::kSet;
  MarkKind kind = MarkKind::kLabel;  // Never kCordon: see Rule::cordon.
  Template key, value;
  std::optional<Effect> effect;  // Of a taint. Absent only with kRemove: every effect.
};

struct Pick {
  Amount count;
  Atom spread_by;  // A label key, or empty.
};

struct ConditionTest {
  Atom type, status;
  Duration held_for{};
};

struct TaintTest {
  Atom key;
  std::optional<Atom> value;
  std::optional<Effect> effect;
};

// Any one cause is enough.
struct When {
  std::vector<ConditionTest> conditions;
  std::vector<TaintTest> taints;
  std::vector<NoticeKind> notices;
  Duration clear_after{};
};

struct Gate {
  Atom key, value;  // Of its NoSchedule taint.
  std::vector<ObjectName> daemon_sets;
  std::vector<ObjectName> required;  // Those among them that count even where they would not run.
  std::vector<ConditionTest> conditions;
  bool always = false;  // Mode Always, not Startup.
  std::optional<Duration> timeout;
  bool open_on_timeout = false;
};

// Nodes take turns, in place of the rule being held when they are too many.
struct Rollout {
  enum class Until : std::uint8_t {
    kForGood,  // The marks stay.
    kRebooted,
    kDone
  };
  Until until = Until::kForGood;
  Atom round;
  Atom group_by;  // A label key, or empty.
  std::vector<Window> windows;
  Duration settle{}, timeout = 1h;
  bool reboots = false;  // The node's agent is told to, once the node is drained.
};

struct Disruption {
  std::optional<Amount> max_nodes;  // Absent: 1 in a rollout, else 10% and at least 3.
  Duration delay{};
  std::optional<Duration> force_after;
  bool ignore_budgets = false;
  bool delete_local_data = false;
  bool allow_stranding = false;
  // Only a rollout sets it. Pods with all of these labels, if there are any, and pods that ask not
  // to be disrupted, are left to finish.
  std::optional<StringMap> wait_for_pods;

  // Only notices set the rest.
  bool urgent = false;             // Goes ahead of other work and skips the brake.
  std::optional<Time> deadline;    // When the machine goes, whatever is still on it.
  std::optional<Time> date;        // Of the event. The earliest has its turn first.
  std::optional<Time> overdue_at;  // When it can wait for its turn no longer.
  std::optional<Duration> grace;   // Given to each pod in place of its own.
  // Whether the machine goes either way, so that nothing is gained by waiting.
  bool cannot_wait(Time now) const { return urgent || (overdue_at && now >= *overdue_at); }
  bool operator==(const Disruption&) const = default;
};

// The most rules that one process takes.
inline constexpr std::size_t kMostRules = 10000;

struct Rule {
  // Its name in ledgers, logs and plans: NodeRule/NAME, NodeLabeler/NS/NAME, Labeler/NAME,
  // File/NAME, Agent/NAME or Notice/RECEIVER/ID.
  Atom source;
  Birth birth{Time::max()};   // A rule that no cluster stores is younger than every node.
  Birth edited{Time::max()};  // The same for its last edit.
  NodeSelector nodes;
  std::optional<Pick> pick;
  std::optional<When> when;
  std::vector<MarkSpec> marks;  // Where two name one key on some node, the earlier wins.
  bool cordon = false;
  bool drain = false;  // Implies cordon.
  std::optional<Gate> gate;
  Disruption disruption;
  std::int64_t priority = 0;
  bool keep = false;  // onRelease: Keep.
  bool dry_run = false;
  std::optional<Rollout> rollout;
  bool paused = false;
  Atom pause_note;  // Who paused it and why, if that is recorded.
  std::optional<Time> expires;
  bool owns = false;                   // onRelease: Remove.
  std::shared_ptr<const Table> table;  // A node with no row in it does not match.
  // With `until`: what its turns do to a node, as a short hash. A RuleSet fills it in.
  Atom work;

  // Whether it is in force on a node only during that node's turn.
  bool gives_nodes_back() const { return rollout && rollout->until != Rollout::Until::kForGood; }
  bool has_expired(Time now) const { return expires && now >= *expires; }
  WindowState window(Time now) const {
    return rollout ? window_state(rollout->windows, now) : WindowState();
  }
  bool may_disrupt(Time now) const { return !paused && window(now).open; }
};

// Calls `visit` with each template of the rule, and each field that it reads in any way.
void for_each_template(const Rule& rule, const std::function<void(const Template&)>& visit);
void for_each_path(const Rule& rule, const std::function<void(const FieldPath&)>& visit);

}  // namespace nodemark
