#include "net/http.h"

#include <strings.h>

namespace nodemark::net {

std::string_view find_header(const Headers& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (key.size() == name.size() && strncasecmp(key.data(), name.data(), name.size()) == 0) {
      return value;
    }
  }
  return {};
}

Response text_response(int status, std::string_view line) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, std::string(line) + "\n"};
}

}  // namespace nodemark::net
