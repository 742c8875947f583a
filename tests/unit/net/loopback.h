// For tests that run the event loop against servers of their own.
#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <string>

#include "base/async.h"
#include "base/text.h"
#include "net/certificate.h"
#include "net/client.h"

namespace nodemark::net {

inline constexpr Duration kPatience = 30s;

template <typename T>
Task<int> store_result(Task<T> task, std::optional<T>& result) {
  result = co_await std::move(task);
  co_return 0;
}

// Runs the loop until the task ends.
template <typename T>
T finish(Task<T> task) {
  std::optional<T> result;
  run(store_result(std::move(task), result));
  return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access)
}

inline Certificate certificate_for(const std::string& name) {
  return Certificate::make({name}, wall_now() - 1h, wall_now() + 1h);
}

inline Url loopback_url(std::string_view scheme, std::uint16_t port) {
  return Url::parse(cat(scheme, "://127.0.0.1:", port)).value();
}

template <typename Expected>
std::string error_of(const Expected& result) {
  return result ? "no error" : result.error().message;
}

}  // namespace nodemark::net
