// What a rule, a DaemonSet or a budget asks of an object. plan/select.h does the matching.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/subnet.h"
#include "model/field_path.h"

namespace re2 {
class RE2;
}

namespace nodemark {

// An RE2 expression.
class Pattern {
 public:
  static Result<Pattern> compile(std::string_view expression);
  // The whole text.
  bool matches(std::string_view text) const;
  // Anywhere in the text: the first group, or with none the whole match.
  std::optional<std::string_view> find(std::string_view text) const;
  // Whether "\1" and its like in a replacement name groups that it has.
  Result<> check_replacement(std::string_view replacement) const;
  std::string replace_all(std::string text, std::string_view replacement) const;
  const std::string& expression() const;
  bool operator==(const Pattern& other) const { return expression() == other.expression(); }

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

enum class Operator : std::uint8_t {
  kIn,
  kNotIn,
  kExists,
  kDoesNotExist,
  kGt,
  kLt,
  kMatches,
  kInCidr
};

std::string_view to_string(Operator op);
Result<Operator> parse_operator(std::string_view text);

struct Requirement {
  FieldPath path;
  Operator op = Operator::kIn;
  std::vector<Atom> values;
  std::vector<Pattern> patterns;  // The values, compiled, for kMatches.
  std::vector<Subnet> subnets;    // The same for kInCidr.

  // Checks that the values suit the operator, and compiles patterns.
  static Result<Requirement> make(FieldPath path, Operator op, std::vector<Atom> values);
  bool operator==(const Requirement&) const = default;
};

// Such as "metadata.labels['pool'] In [gpu]".
std::string to_string(const Requirement& requirement, std::size_t most_values = SIZE_MAX);
inline constexpr std::size_t kValuesShown = 5;

// All of its requirements must hold. As in node affinity, an empty term matches nothing.
using Term = std::vector<Requirement>;

// The parts that are given must all hold; with none given it matches every node.
struct NodeSelector {
  StringMap labels;
  std::optional<std::vector<Term>> terms;  // Any one. An empty list matches nothing.
  std::vector<Pattern> names;              // Any one. An empty list is not given.
  bool operator==(const NodeSelector&) const = default;
};

// Calls `visit` with each field that the selector reads.
void for_each_path(const NodeSelector& selector,
                   const std::function<void(const FieldPath&)>& visit);

}  // namespace nodemark
