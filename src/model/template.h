#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/filter.h"

namespace nodemark {

// A key or value in which "$(path | filter ...)" stands for a field of the node. "$$(" is a literal
// "$(".
struct Template {
  struct Part {
    FieldPath path;
    Atom then;  // The literal text after it.
    std::vector<Filter> filters;

    bool reads_row() const { return path.field == FieldPath::Field::kRow; }
    bool operator==(const Part&) const = default;
  };
  Atom start;  // The literal text before the first path: all of it when there is none.
  std::vector<Part> parts;

  static Result<Template> parse(std::string_view text);
  static Template literal(Atom text) { return {std::move(text)}; }

  bool is_literal() const { return parts.empty(); }
  // Absent if one of its parts is. It stops once it is longer than any key or value may be, so the
  // check of what it gives still fails. `row` is the node's in the rule's table.
  Result<std::optional<Atom>> expand(const Node& node, const StringMap* row = nullptr) const;
  // Whether some node could make it expand to `text`. May err towards yes.
  bool could_yield(std::string_view text) const;
  bool operator==(const Template&) const = default;
};

// The text that parses to this template.
std::string to_string(const Template& pattern);

}  // namespace nodemark
