#include "base/version.h"

namespace nodemark {

std::string_view version() { return NODEMARK_VERSION; }

}  // namespace nodemark
