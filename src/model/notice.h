// A warning that the cloud is about to take a node away or pause it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "model/node.h"

namespace nodemark {

enum class NoticeKind : std::uint8_t {
  kPreemption,
  kScaleIn,
  kShutdown,
  kMaintenance,
  kRebalance,
  kPause
};
inline constexpr std::array kNoticeKinds{NoticeKind::kPreemption, NoticeKind::kScaleIn,
                                         NoticeKind::kShutdown,   NoticeKind::kMaintenance,
                                         NoticeKind::kRebalance,  NoticeKind::kPause};

std::string_view to_string(NoticeKind kind);
// In any letter case, with or without '-', '_' and spaces. The error lists the choices.
Result<NoticeKind> parse_notice_kind(std::string_view text);

// Who took a notice in, and so who acts on it and ends it: the agent for the metadata service, the
// controller for the queue and for `nodemark notify`.
enum class Receiver : std::uint8_t { kAgent, kQueue, kManual };

// "agent", "queue" or "manual".
std::string_view to_string(Receiver receiver);

// An Auto Scaling lifecycle action, which holds the instance until it is completed.
struct LifecycleHook {
  std::string group, name, token;
  bool operator==(const LifecycleHook&) const = default;
};

// Why a notice's actions do not go ahead, as its receiver last found.
struct Obstacle {
  enum class Kind : std::uint8_t { kNone, kWaiting, kBlocked };
  Kind kind = Kind::kNone;
  std::string cause;
  bool operator==(const Obstacle&) const = default;
};

// "waiting" or "blocked"; empty for none.
std::string_view to_string(Obstacle::Kind kind);
// The same, with the cause.
std::string to_string(const Obstacle& obstacle);

struct Notice {
  Receiver receiver = Receiver::kManual;
  std::string id;  // Stable over polls and deliveries, and unique for its receiver on its node.
  NoticeKind kind = NoticeKind::kMaintenance;
  std::string provider;  // "aws", "gce" or "azure"; empty for a notice given by hand.
  std::string description;
  Time issued;
  Time from;                    // In force from then on: for a Maintenance, its lead before `at`.
  std::optional<Time> at;       // When the machine goes or pauses, if that is known.
  std::optional<Time> expires;  // Over by then, if nothing has ended it before.
  std::optional<Time> ended;    // An ended notice is kept so that redelivery cannot revive it.
  Atom boot_id;                 // The node's when it came into force. Another one means it is over.
  std::optional<LifecycleHook> hook;
  bool announced = false;   // Its receiver has taken it up and told of it.
  bool done = false;        // Its actions have finished and the provider has been told.
  bool retirement = false;  // The hardware is failing, and only a stop and a start leave it.
  bool warm_pool = false;   // A ScaleIn from which the instance may come back, on the same boot.
  bool deferred = false;    // The node has rebooted ahead of the date, so it waits for its lead.
  Obstacle obstacle;
  bool under_way = false;  // Only as heard, never stored: it is too late to prepare for it.

  // "Notice/RECEIVER/ID".
  Atom source() const;
  // A provider's word that the machine goes within minutes, ready or not.
  bool urgent() const;
  // Ended, expired, or from before the node's last boot.
  bool over(const Node& node, Time now) const;
  bool in_force(const Node& node, Time now) const { return from <= now && !over(node, now); }
  bool operator==(const Notice&) const = default;
};

inline constexpr std::size_t kMostNotices = 24;  // On one node, ended ones included.

// The annotation nodemark.io/notices; none if the node lacks it. It fails if the annotation is
// unreadable, oversized or of a newer version: the caller must then leave it, and what its notices
// may be holding, as they are.
Result<std::vector<Notice>> read_notices(const Node& node);
// The annotation's value; absent for no notices. Descriptions are cut to a line's length.
std::optional<Atom> encode_notices(const std::vector<Notice>& notices);

// The kinds of the notices in force, each once. Also empty if `read_notices` fails, so check that
// before releasing anything on the strength of an empty answer.
std::vector<NoticeKind> active_notice_kinds(const Node& node, Time now);
// The next moment at which a notice comes into force or expires.
std::optional<Time> next_notice_change(const Node& node, Time now);

}  // namespace nodemark
