// `nodes` and `explain` work out their answer as JSON, and show people the same answer as tables.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "model/taint.h"

namespace nodemark::cli {

// Null if absent.
template <typename Text>
json::value text_or_null(const std::optional<Text>& text) {
  return text ? json::value(std::string_view(*text)) : json::value();
}
json::value time_or_null(std::optional<Time> time);

template <typename Texts>
json::array text_list(const Texts& texts) {
  json::array list;
  for (const auto& text : texts) list.emplace_back(std::string_view(text));
  return list;
}

// With `taint` (as kubectl writes it), `key`, `value` and `effect`.
json::object taint_as_json(const Taint& taint);

// Lists are joined with commas, booleans are yes and no, and what is absent or empty is "-".
std::string cell_text(JsonView value);

struct Column {
  std::string_view heading, member;
};

// An empty line, the title and a row for each of `items`; nothing at all if there are none.
std::string table_section(std::string_view title, JsonView items,
                          std::initializer_list<Column> columns);
// The same for a list of sentences.
std::string list_section(std::string_view title, JsonView sentences);

}  // namespace nodemark::cli
