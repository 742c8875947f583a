#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>

#include "model/atom.h"

namespace nodemark {

// Labels, annotations and the like: sorted by key, in one allocation that copies share until one of
// them is changed. So the planner copies a Node cheaply, and equal maps of many nodes can be one.
// Not for use from a second thread.
class StringMap {
 public:
  using value_type = std::pair<Atom, Atom>;
  using const_iterator = const value_type*;

  StringMap() = default;
  StringMap(std::initializer_list<value_type> entries);
  StringMap(const StringMap& other) : block_(other.block_) {
    if (block_ != nullptr) ++block_->references;
  }
  StringMap(StringMap&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  StringMap& operator=(StringMap other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~StringMap();

  std::optional<Atom> get(const Atom& key) const;
  bool contains(const Atom& key) const { return get(key).has_value(); }
  // An absent value erases the key. Quickest when keys come in order.
  void set(const Atom& key, const std::optional<Atom>& value);
  // Makes room for exactly this many, unless there is enough.
  void reserve(std::size_t count);

  const_iterator begin() const { return block_ != nullptr ? block_->entries() : nullptr; }
  const_iterator end() const { return begin() + size(); }
  std::size_t size() const { return block_ != nullptr ? block_->size : 0; }
  bool empty() const { return size() == 0; }
  bool operator==(const StringMap& other) const;

 private:
  // Followed in memory by `capacity` entries, of which those past `size` are empty.
  struct alignas(value_type) Block {
    std::uint32_t references, size, capacity;
    value_type* entries() { return reinterpret_cast<value_type*>(this + 1); }
  };

  bool owns_room_for(std::size_t count) const;

  Block* block_ = nullptr;
};

}  // namespace nodemark
