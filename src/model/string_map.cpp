#include "model/string_map.h"

#include <algorithm>

namespace nodemark {

StringMap::StringMap(std::initializer_list<value_type> entries) {
  for (const auto& [key, value] : entries) set(key, value);
}

std::optional<Atom> StringMap::get(const Atom& key) const {
  // Comparing pointers beats a binary search through the texts until the map is this large.
  constexpr std::size_t kLongestScan = 64;
  const auto found = size() <= kLongestScan
                         ? std::ranges::find(entries_, key, &value_type::first)
                         : std::ranges::lower_bound(entries_, key, {}, &value_type::first);
  if (found == end() || found->first != key) return std::nullopt;
  return found->second;
}

void StringMap::set(const Atom& key, std::optional<Atom> value) {
  const auto place = empty() || entries_.back().first < key
                         ? entries_.end()
                         : std::ranges::lower_bound(entries_, key, {}, &value_type::first);
  if (place == entries_.end() || place->first != key) {
    if (value) entries_.emplace(place, key, std::move(*value));
  } else if (value) {
    place->second = std::move(*value);
  } else {
    entries_.erase(place);
  }
}

}  // namespace nodemark
