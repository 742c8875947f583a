#include "model/atom.h"

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstring>

namespace nodemark {

struct Atom::Table {
  struct ByText {
    using is_transparent = void;
    static std::string_view text(const Entry* entry) { return entry->text(); }
    static std::string_view text(std::string_view view) { return view; }
    std::size_t operator()(const auto& key) const {
      return std::hash<std::string_view>()(text(key));
    }
    bool operator()(const auto& a, const auto& b) const { return text(a) == text(b); }
  };

  // Never destroyed, so that static Atoms may go in any order.
  static auto& entries() {
    static auto* const set = new boost::unordered_flat_set<Entry*, ByText, ByText>;
    return *set;
  }
};

Atom::Atom(std::string_view text) {
  if (text.empty()) return;
  auto& entries = Table::entries();
  if (const auto found = entries.find(text); found != entries.end()) {
    entry_ = *found;
    ++entry_->references;
    return;
  }
  void* memory = ::operator new(sizeof(Entry) + text.size());
  entry_ = new (memory) Entry{1, static_cast<std::uint32_t>(text.size())};
  std::memcpy(entry_ + 1, text.data(), text.size());
  entries.insert(entry_);
}

void Atom::forget(Entry* entry) {
  Table::entries().erase(entry);
  ::operator delete(entry);
}

}  // namespace nodemark
