// Self-signed server certificates. A client trusts one by holding a copy, so there is no
// authority whose key could sign another.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"

namespace nodemark::net {

struct Certificate {
  std::string pem, key_pem;
  std::vector<std::string> names;  // Host names and addresses.
  Time not_before, not_after;

  // With a new P-256 key.
  static Certificate make(const std::vector<std::string>& names, Time not_before, Time not_after);
  // Empty unless both parse and belong together.
  static std::optional<Certificate> read(std::string pem, std::string key_pem);

  bool is_for(const std::string& name) const;
};

}  // namespace nodemark::net
