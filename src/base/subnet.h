#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/result.h"

namespace nodemark {

// A range of IPv4 or IPv6 addresses.
class Subnet {
 public:
  // "10.1.0.0/16" or "fd00:1::/64".
  static Result<Subnet> parse(std::string_view text);
  // False for what is no address, or one of the other family.
  bool contains(std::string_view address) const;
  bool operator==(const Subnet&) const = default;

 private:
  int family_ = 0;
  std::array<std::uint8_t, 16> bytes_{};
  std::size_t bits_ = 0;
};

}  // namespace nodemark
