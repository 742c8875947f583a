#include "model/atom.h"

#include <boost/unordered/unordered_flat_set.hpp>
#include <vector>

namespace nodemark {

struct Atom::Table {
  struct ByText {
    using is_transparent = void;
    static std::string_view text(std::uint32_t index) { return first_slot[index].view(); }
    static std::string_view text(std::string_view view) { return view; }
    std::size_t operator()(const auto& key) const {
      return std::hash<std::string_view>()(text(key));
    }
    bool operator()(const auto& a, const auto& b) const { return text(a) == text(b); }
  };

  // Never destroyed, so that static Atoms may go in any order.
  static Table& get() {
    static auto* const table = new Table;
    return *table;
  }

  std::uint32_t add(std::string_view text) {
    if (vacant.empty()) {
      vacant.push_back(static_cast<std::uint32_t>(slots.size()));
      slots.emplace_back();
      first_slot = slots.data();
    }
    const std::uint32_t index = vacant.back();
    vacant.pop_back();
    slots[index] = {std::make_unique_for_overwrite<char[]>(text.size()),
                    static_cast<std::uint32_t>(text.size())};
    text.copy(slots[index].text.get(), text.size());
    in_use.insert(index);
    return index;
  }

  std::vector<Slot> slots = std::vector<Slot>(1);  // The first is never used.
  std::vector<std::uint32_t> vacant;
  boost::unordered_flat_set<std::uint32_t, ByText, ByText> in_use;
};

Atom::Atom(std::string_view text) {
  if (text.empty()) return;
  Table& table = Table::get();
  const auto found = table.in_use.find(text);
  index_ = found != table.in_use.end() ? *found : table.add(text);
  ++slot().references;
}

void Atom::forget(std::uint32_t index) {
  Table& table = Table::get();
  table.in_use.erase(index);
  table.slots[index] = {};
  table.vacant.push_back(index);
}

}  // namespace nodemark
