#include "model/selector.h"

#include <re2/re2.h>

#include "base/text.h"

namespace nodemark {
namespace {

constexpr std::array<std::string_view, 7> kOperators{"In", "NotIn", "Exists", "DoesNotExist",
                                                     "Gt", "Lt",    "Matches"};

}  // namespace

Result<Pattern> Pattern::compile(std::string_view expression) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(std::int64_t{1} << 20U);
  Pattern pattern;
  pattern.compiled_ = std::make_shared<const RE2>(expression, options);
  if (pattern.compiled_->ok()) return pattern;
  return fail(cat(quote(expression), " is not an RE2 expression: ",
                  printable(truncate(pattern.compiled_->error(), 200))));
}

bool Pattern::matches(std::string_view text) const { return RE2::FullMatch(text, *compiled_); }
const std::string& Pattern::expression() const { return compiled_->pattern(); }

std::string_view to_string(Operator op) { return kOperators.at(static_cast<std::size_t>(op)); }

Result<Operator> parse_operator(std::string_view text) {
  for (std::size_t i = 0; i < kOperators.size(); ++i) {
    if (text == kOperators[i]) return static_cast<Operator>(i);
  }
  return fail(cat(quote(text), " is not an operator: use ", join(kOperators, ", ")));
}

Result<Requirement> Requirement::make(FieldPath path, Operator op, std::vector<Atom> values) {
  Requirement made{std::move(path), op, std::move(values)};
  if (op == Operator::kExists || op == Operator::kDoesNotExist) {
    if (!made.values.empty()) return fail(cat(to_string(op), " takes no values"));
  } else if (op == Operator::kGt || op == Operator::kLt) {
    if (made.values.size() != 1) return fail(cat(to_string(op), " takes exactly one value"));
    const Atom& bound = made.values.front();
    if (made.path.is_quantity() && !parse_quantity(bound)) {
      return fail(cat(quote(bound), " is not a quantity such as 8, 500m or 256Gi"));
    }
    if (!made.path.is_quantity() && !parse_integer(bound)) {
      return fail(cat(quote(bound), " is not an integer"));
    }
  } else if (made.values.empty()) {
    return fail(cat(to_string(op), " needs at least one value"));
  } else if (op == Operator::kMatches) {
    for (const Atom& value : made.values) {
      Result<Pattern> pattern = Pattern::compile(value);
      if (!pattern) return pass_on(pattern);
      made.patterns.push_back(std::move(*pattern));
    }
  }
  return made;
}

std::string to_string(const Requirement& requirement) {
  return cat(to_string(requirement.path), " ", to_string(requirement.op),
             requirement.values.empty() ? "" : cat(" [", join(requirement.values, ", "), "]"));
}

void for_each_path(const NodeSelector& selector,
                   const std::function<void(const FieldPath&)>& visit) {
  for (const auto& [key, value] : selector.labels) visit(FieldPath::label(key));
  if (!selector.terms) return;
  for (const Term& term : *selector.terms) {
    for (const Requirement& requirement : term) visit(requirement.path);
  }
}

}  // namespace nodemark
