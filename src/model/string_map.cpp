#include "model/string_map.h"

#include <algorithm>
#include <memory>

namespace nodemark {

StringMap::StringMap(std::initializer_list<value_type> entries) {
  for (const auto& [key, value] : entries) set(key, value);
}

StringMap::~StringMap() {
  if (block_ == nullptr || --block_->references > 0) return;
  std::destroy_n(block_->entries(), block_->capacity);
  ::operator delete(block_);
}

bool StringMap::operator==(const StringMap& other) const {
  return block_ == other.block_ || std::ranges::equal(*this, other);
}

std::optional<Atom> StringMap::get(const Atom& key) const {
  // Comparing numbers beats a binary search through the texts until the map is this large.
  constexpr std::size_t kLongestScan = 64;
  const auto* found = size() <= kLongestScan
                          ? std::ranges::find(*this, key, &value_type::first)
                          : std::ranges::lower_bound(*this, key, {}, &value_type::first);
  if (found == end() || found->first != key) return std::nullopt;
  return found->second;
}

bool StringMap::owns_room_for(std::size_t count) const {
  return block_ != nullptr && block_->references == 1 && block_->capacity >= count;
}

void StringMap::reserve(std::size_t count) {
  if (count == 0 || owns_room_for(count)) return;
  const auto capacity = static_cast<std::uint32_t>(std::max(count, size()));
  StringMap own;
  own.block_ = new (::operator new(sizeof(Block) + capacity * sizeof(value_type)))
      Block{1, static_cast<std::uint32_t>(size()), capacity};
  value_type* const rest = std::uninitialized_copy(begin(), end(), own.block_->entries());
  std::uninitialized_value_construct_n(rest, capacity - size());
  *this = std::move(own);
}

void StringMap::set(const Atom& key, const std::optional<Atom>& value) {
  const auto* found = empty() || end()[-1].first < key
                          ? end()
                          : std::ranges::lower_bound(*this, key, {}, &value_type::first);
  const bool present = found != end() && found->first == key;
  if (present ? found->second == value : !value) return;

  const auto index = found - begin();
  value_type entry{key, value.value_or(Atom())};  // `key` may lie in the old block.
  if (!owns_room_for(size() + (present ? 0 : 1))) reserve(size() + size() / 4 + 2);
  value_type* const place = block_->entries() + index;
  value_type* const last = block_->entries() + block_->size;
  if (!present) {
    std::move_backward(place, last, last + 1);
    ++block_->size;
  } else if (!value) {
    *std::move(place + 1, last, place) = {};
    --block_->size;
    return;
  }
  *place = std::move(entry);
}

}  // namespace nodemark
