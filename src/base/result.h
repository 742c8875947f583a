// Expected failures are return values. Exceptions are for broken invariants only.
#pragma once

#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace nodemark {

// A message for a person: what failed, why and, where known, what to do.
struct Error {
  std::string message;
};

template <typename T = void>
using Result = tl::expected<T, Error>;

[[nodiscard]] inline tl::unexpected<Error> fail(std::string message) {
  return tl::unexpected(Error{std::move(message)});
}

// Passes on the error of a failed result as that of another result type.
template <typename T, typename E>
[[nodiscard]] tl::unexpected<E> pass_on(const tl::expected<T, E>& failed) {
  return tl::unexpected(failed.error());
}

}  // namespace nodemark
