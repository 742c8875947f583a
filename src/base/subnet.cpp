#include "base/subnet.h"

#include <arpa/inet.h>

#include <algorithm>

#include "base/text.h"

namespace nodemark {

Result<Subnet> Subnet::parse(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  const std::string address(parts.front());
  Subnet subnet;
  subnet.family_ = address.find(':') != std::string::npos ? AF_INET6 : AF_INET;
  const std::int64_t most = subnet.family_ == AF_INET6 ? 128 : 32;
  const std::int64_t bits = parts.size() == 2 ? parse_integer(parts.back()).value_or(-1) : -1;
  const bool is_address = inet_pton(subnet.family_, address.c_str(), subnet.bytes_.data()) == 1;
  if (is_address && parts.size() == 1)
    return fail(cat(quote(text), " has no length; for that one address, write ", text, "/", most));
  if (!is_address || bits < 0 || bits > most)
    return fail(cat(quote(text), " is not a CIDR such as 10.1.0.0/16 or fd00:1::/64"));
  subnet.bits_ = std::size_t(bits);
  return subnet;
}

bool Subnet::contains(std::string_view address) const {
  std::array<std::uint8_t, 16> other{};
  if (inet_pton(family_, std::string(address).c_str(), other.data()) != 1) return false;
  const std::size_t whole = bits_ / 8, rest = bits_ % 8;
  return std::equal(bytes_.begin(), bytes_.begin() + whole, other.begin()) &&
         (rest == 0 || (bytes_.at(whole) ^ other.at(whole)) >> (8 - rest) == 0);
}

}  // namespace nodemark
