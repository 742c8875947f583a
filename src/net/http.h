// HTTP messages as plain values, so that only this folder's sources include Beast.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace nodemark::net {

using Headers = std::vector<std::pair<std::string, std::string>>;

// The first header of that name, in any letter case; empty if there is none.
std::string_view find_header(const Headers& headers, std::string_view name);

// The value of an Authorization header.
std::string basic_auth(std::string_view user, std::string_view password);

struct Request {
  std::string method = "GET";
  std::string target;  // Path and query, already percent-encoded.
  Headers headers;
  std::string body;
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

// One line of plain text.
Response text_response(int status, std::string_view line);

}  // namespace nodemark::net
