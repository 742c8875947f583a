#include "base/text.h"
#include "formats/rule_parts.h"

namespace nodemark {
namespace {

// Says whether they are all text. A table may be large, so no Field is made of a row that is sound.
bool read_cells(const json::value& cells, StringMap& row) {
  if (!cells.is_object() || cells.get_object().size() > kMostColumns) return false;
  row.reserve(cells.get_object().size());
  for (const auto& [column, cell] : cells.get_object()) {
    if (!cell.is_string()) return false;
    if (!cell.get_string().empty())
      row.set(std::string_view(column), Atom(std::string_view(cell.get_string())));
  }
  return true;
}

void explain_cells(const Field& row) {
  for (const auto& [column, cell] : row.members(kMostColumns)) cell.text();
}

}  // namespace

std::shared_ptr<const Table> read_table(const Field& field) {
  if (!field.is_map_of({"key", "rows"})) return nullptr;
  auto table = std::make_shared<Table>();
  if (const auto key = field["key"].required().parsed(Template::parse)) {
    table->key = *key;
    if (key->is_literal())
      field["key"].refuse("is the same for every node; write a template such as $(metadata.name)");
    if (std::ranges::any_of(key->parts, &Template::Part::reads_row))
      field["key"].refuse("finds the row, and so cannot read it");
  }
  const Field rows = field["rows"];
  if (!rows.required().is_map()) return table;
  const json::object& all = rows.value().value()->get_object();
  if (all.size() > kMostRows) {
    rows.refuse(cat("has ", all.size(), " rows; the limit is ", kMostRows));
    return table;
  }
  table->rows.reserve(all.size());
  for (const auto& [written, cells] : all) {
    const std::string_view name = written;
    const Atom key = row_key(name);
    const auto [place, is_new] = table->rows.try_emplace(key);
    if (key.empty()) rows[name].refuse("has an empty key");
    if (!is_new) rows[name].refuse("repeats a key: keys are compared without regard to case");
    if (!read_cells(cells, place->second)) explain_cells(rows[name]);
  }
  return table;
}

}  // namespace nodemark
