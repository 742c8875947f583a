// What the process reads from its surroundings.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/result.h"

namespace nodemark {

// Looks up a variable. Code that reads settings takes one of these, so that tests need no setenv.
using Environment = std::function<std::optional<std::string>(const std::string& name)>;

// The process's own variable. An empty one counts as unset.
std::optional<std::string> environment_variable(const std::string& name);

// A whole small file, such as a key or a token. Refuses one over 16 MiB.
Result<std::string> read_file(const std::string& path);

}  // namespace nodemark
