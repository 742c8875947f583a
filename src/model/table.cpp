#include "model/table.h"

#include "base/text.h"

namespace nodemark {

Atom row_key(std::string_view text) { return to_lower(trim(text)); }

Atom Table::key_of(const Node& node) const {
  const auto expanded = [&](const Node& of) {
    const Atom text = key.expand(of).value_or(std::nullopt).value_or(Atom());
    return text == of.name && rows.contains(text) ? text : row_key(text);
  };
  Atom first = expanded(node);
  // A node may have several addresses of one type, as with dual stack, and its row any of them.
  for (const Template::Part& part : key.parts) {
    if (part.path.field != FieldPath::Field::kAddress || rows.contains(first)) continue;
    const Atom all = node.addresses.get(part.path.key).value_or(Atom());
    const std::vector<std::string_view> addresses = split(all, ' ');
    if (addresses.size() == 1) continue;
    Node narrowed = node;
    for (const std::string_view address : addresses) {
      narrowed.addresses.set(part.path.key, Atom(address));
      if (Atom other = expanded(narrowed); rows.contains(other)) return other;
    }
  }
  return first;
}

const StringMap* Table::find(const Atom& row) const {
  const auto found = rows.find(row);
  return found != rows.end() ? &found->second : nullptr;
}

std::set<std::string_view> Table::columns() const {
  std::set<std::string_view> all;
  for (const auto& [row, cells] : rows) {
    for (const auto& [column, cell] : cells) all.insert(column);
  }
  return all;
}

}  // namespace nodemark
