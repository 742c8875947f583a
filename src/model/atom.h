// Shared immutable strings. A fleet repeats the same few keys and values thousands of times; an
// Atom stores each once, takes four bytes, and compares for equality as a number. Not for use from
// a second thread.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace nodemark {

class Atom {
 public:
  Atom() = default;
  Atom(std::string_view text);
  Atom(const char* text) : Atom(std::string_view(text)) {}
  Atom(const std::string& text) : Atom(std::string_view(text)) {}
  Atom(const Atom& other) : index_(other.index_) {
    if (!empty()) ++slot().references;
  }
  Atom(Atom&& other) noexcept : index_(std::exchange(other.index_, 0)) {}
  Atom& operator=(Atom other) noexcept {
    std::swap(index_, other.index_);
    return *this;
  }
  ~Atom() {
    if (!empty() && --slot().references == 0) forget(index_);
  }

  // Valid while any Atom of this text lives.
  std::string_view view() const { return empty() ? std::string_view() : slot().view(); }
  operator std::string_view() const { return view(); }
  std::string str() const { return std::string(view()); }
  bool empty() const { return index_ == 0; }
  std::size_t hash() const { return index_; }

  bool operator==(const Atom& other) const { return index_ == other.index_; }
  template <std::convertible_to<std::string_view> Text>
  bool operator==(const Text& text) const {
    return view() == std::string_view(text);
  }
  // By text.
  std::strong_ordering operator<=>(const Atom& other) const {
    return index_ == other.index_ ? std::strong_ordering::equal : view() <=> other.view();
  }

 private:
  struct Slot {
    std::unique_ptr<char[]> text;
    std::uint32_t size = 0, references = 0;
    std::string_view view() const { return {text.get(), size}; }
  };
  struct Table;
  static void forget(std::uint32_t index);
  Slot& slot() const { return first_slot[index_]; }

  static inline Slot* first_slot = nullptr;  // The table's, here so that a copy needs no call.
  std::uint32_t index_ = 0;                  // 0 for the empty string.
};

}  // namespace nodemark

template <>
struct std::hash<nodemark::Atom> {
  std::size_t operator()(const nodemark::Atom& atom) const noexcept { return atom.hash(); }
};
