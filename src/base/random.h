// Randomness for names and timing. Not for secrets.
#pragma once

#include <cstddef>
#include <string>

#include "base/clock.h"

namespace nodemark {

// Twice as many hexadecimal digits as `bytes`.
std::string random_hex(std::size_t bytes);

// Spreads out what many processes would otherwise do at the same moment.
Duration random_between(Duration shortest, Duration longest);

}  // namespace nodemark
