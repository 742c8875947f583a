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
// In any letter case. The error lists the choices.
Result<NoticeKind> parse_notice_kind(std::string_view text);

}  // namespace nodemark
