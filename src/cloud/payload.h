// What the providers' payloads have in common.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "model/notice.h"

namespace nodemark::cloud {

// "4 Mar 2026 09:00:00 GMT", with or without a weekday, or RFC 3339.
std::optional<Time> parse_provider_time(std::string_view text);

// The raw digest.
std::string sha256(std::string_view bytes);

// The id itself if it is short and plain enough for a taint's value or a log; otherwise its hash.
std::string plain_id(std::string_view id);

// From a metadata service, with its description on one line.
Notice make_notice(std::string_view provider, NoticeKind kind, std::string_view id,
                   std::string_view description, Time now);

}  // namespace nodemark::cloud
