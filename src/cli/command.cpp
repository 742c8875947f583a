#include "cli/command.h"

#include <cstdio>

#include "base/text.h"

namespace nodemark::cli {

int report_error(std::string_view message, int status) {
  std::string text = "error:";
  for (const std::string_view line : split(message, '\n')) text += cat(" ", printable(line), "\n");
  std::fputs(text.c_str(), stderr);
  return status;
}

}  // namespace nodemark::cli
