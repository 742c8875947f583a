#pragma once

#include <set>
#include <unordered_map>

#include "model/template.h"

namespace nodemark {

inline constexpr std::size_t kMostRows = 50000, kMostColumns = 64;

// Values for each node, as a spreadsheet has them.
struct Table {
  Template key;
  std::unordered_map<Atom, StringMap> rows;  // By key, as `row_key` gives it. No cell is empty.

  // That of the node's row, if it has one. Empty if the node lacks what the key is made of.
  Atom key_of(const Node& node) const;
  const StringMap* find(const Atom& row) const;
  std::set<std::string_view> columns() const;
};

// Keys are compared without regard to case.
Atom row_key(std::string_view text);

}  // namespace nodemark
