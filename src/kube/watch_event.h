// One frame of a watch, with its object still encoded.
#pragma once

#include <string>
#include <string_view>

#include "kube/api.h"

namespace nodemark::kube {

struct WatchEvent {
  std::string type, object, version;
  std::string_view message;  // In place of `object`, for protobuf: points into the frame.
  Failure failure;           // Of an ERROR event.
};

// From protobuf, and from a line of JSON.
Result<WatchEvent> decode_event(std::string_view frame);
Result<WatchEvent> parse_event(std::string_view line);

}  // namespace nodemark::kube
