#pragma once

#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "model/atom.h"

namespace nodemark {

// Labels, annotations and the like: sorted by key, in one allocation.
class StringMap {
 public:
  using value_type = std::pair<Atom, Atom>;
  using const_iterator = std::vector<value_type>::const_iterator;

  StringMap() = default;
  StringMap(std::initializer_list<value_type> entries);

  std::optional<Atom> get(const Atom& key) const;
  bool contains(const Atom& key) const { return get(key).has_value(); }
  // An absent value erases the key. Quickest when keys come in order.
  void set(const Atom& key, std::optional<Atom> value);

  const_iterator begin() const { return entries_.begin(); }
  const_iterator end() const { return entries_.end(); }
  std::size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  void reserve(std::size_t count) { entries_.reserve(count); }
  void shrink_to_fit() { entries_.shrink_to_fit(); }
  bool operator==(const StringMap&) const = default;

 private:
  std::vector<value_type> entries_;
};

}  // namespace nodemark
