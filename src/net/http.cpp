#include "net/http.h"

#include <strings.h>

#include "base/encoding.h"
#include "base/text.h"

namespace nodemark::net {

std::string_view find_header(const Headers& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (key.size() == name.size() && strncasecmp(key.data(), name.data(), name.size()) == 0) {
      return value;
    }
  }
  return {};
}

std::string basic_auth(std::string_view user, std::string_view password) {
  return "Basic " + base64_encode(cat(user, ":", password));
}

Response text_response(int status, std::string_view line) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, std::string(line) + "\n"};
}

}  // namespace nodemark::net
