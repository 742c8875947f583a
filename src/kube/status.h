#pragma once

#include <string_view>

#include "kube/api.h"

namespace nodemark::kube {

// A Status, in JSON or in its protobuf envelope, as in an error's body or a watch's ERROR event.
// Any other text becomes the message, shortened, with no code.
Failure decode_status(std::string_view body);

}  // namespace nodemark::kube
