// Shared immutable strings. A fleet repeats the same few keys and values thousands of times; an
// Atom stores each once, is the size of a pointer, and compares for equality as one. Not for use
// from a second thread.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <functional>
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
  Atom(const Atom& other) : entry_(other.entry_) {
    if (entry_ != nullptr) ++entry_->references;
  }
  Atom(Atom&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Atom& operator=(Atom other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Atom() {
    if (entry_ != nullptr && --entry_->references == 0) forget(entry_);
  }

  std::string_view view() const { return entry_ != nullptr ? entry_->text() : std::string_view(); }
  operator std::string_view() const { return view(); }
  std::string str() const { return std::string(view()); }
  bool empty() const { return entry_ == nullptr; }
  std::size_t hash() const { return std::hash<const void*>()(entry_); }

  bool operator==(const Atom& other) const { return entry_ == other.entry_; }
  template <std::convertible_to<std::string_view> Text>
  bool operator==(const Text& text) const {
    return view() == std::string_view(text);
  }
  // By text.
  std::strong_ordering operator<=>(const Atom& other) const {
    return entry_ == other.entry_ ? std::strong_ordering::equal : view() <=> other.view();
  }

 private:
  // Followed in memory by its characters.
  struct Entry {
    std::uint32_t references, size;
    std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }
  };
  struct Table;
  static void forget(Entry* entry);

  Entry* entry_ = nullptr;  // Null for the empty string.
};

}  // namespace nodemark

template <>
struct std::hash<nodemark::Atom> {
  std::size_t operator()(const nodemark::Atom& atom) const noexcept { return atom.hash(); }
};
