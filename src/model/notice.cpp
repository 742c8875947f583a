#include "model/notice.h"

#include "base/text.h"

namespace nodemark {
namespace {

constexpr std::array<std::string_view, 6> kKindNames{"Preemption",  "ScaleIn",   "Shutdown",
                                                     "Maintenance", "Rebalance", "Pause"};

}  // namespace

std::string_view to_string(NoticeKind kind) {
  return kKindNames.at(static_cast<std::size_t>(kind));
}

Result<NoticeKind> parse_notice_kind(std::string_view text) {
  for (const NoticeKind kind : kNoticeKinds) {
    if (to_lower(text) == to_lower(to_string(kind))) return kind;
  }
  return fail(cat(quote(text), " is not a kind of notice: use ", join(kKindNames, ", ")));
}

}  // namespace nodemark
