#pragma once

#include <string_view>

namespace nodemark {

// The release number, such as "0.1.0".
std::string_view version();

}  // namespace nodemark
