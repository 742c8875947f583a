#include "formats/blanks.h"

#include <algorithm>

#include "formats/field.h"
#include "model/keys.h"

namespace nodemark {
namespace {

// Leaving one of these out only makes a rule do less.
bool may_be_null(std::string_view parent, std::string_view name) {
  const auto is_section = [](std::string_view key) {
    return key == "set" || key == "setIfAbsent" || key == "remove";
  };
  return (parent == "spec" && is_section(name)) || is_section(parent) ||
         (parent == "when" && name != "clearAfter");
}

// `stored` is the same place in the object as the cluster has it, if `field` is of another copy.
void find_nulls(const Field& field, std::string_view name, std::optional<JsonView> stored) {
  if (field.value().value()->is_array()) {
    const std::vector<JsonView> kept = stored.value_or(JsonView()).items();
    const std::size_t size = field.value().items().size();
    if (stored && kept.size() != size) return;
    std::size_t index = 0;
    for (const Field& item : field.items()) {
      find_nulls(item, {}, stored ? std::optional(kept[index]) : std::nullopt);
      ++index;
    }
  }
  for (const auto& [key, value] : field.value().members()) {
    const std::optional<JsonView> kept = stored ? std::optional((*stored)[key]) : std::nullopt;
    if (value) {
      if (!kept || *kept) find_nulls(field[key], key, kept);
    } else if (!stored && !may_be_null(name, key)) {
      field[key].refuse("has no value; give it one, or leave it out");
    } else if (kept && !*kept && !may_be_null(name, key)) {
      field[key].refuse(
          "had no value in the file that kubectl last applied, and so was dropped; give it one, or "
          "leave it out");
    }
  }
}

void refuse_if_empty(const Field& field) {
  if (field && field.value().items().empty() && field.value().members().empty()) {
    field.refuse("is empty: give at least one entry, or leave it out");
  }
}

}  // namespace

void refuse_nulls(JsonView object, std::vector<Problem>& problems) {
  std::vector<Problem> found;
  if (object["spec"]) find_nulls(Field(object, found)["spec"], "spec", std::nullopt);
  // In an edit, kubectl turns a null into a deletion, and only its record of the file shows that.
  const JsonView record = object["metadata"]["annotations"][kLastAppliedAnnotation];
  const json::value applied = record ? parse_json(record.text()).value_or(nullptr) : nullptr;
  if (JsonView(applied)["spec"]) find_nulls(Field(applied, found)["spec"], "spec", object["spec"]);
  for (Problem& problem : found) {
    if (std::ranges::count(problems, problem.field, &Problem::field) == 0)
      problems.push_back(std::move(problem));
  }
}

std::vector<Problem> find_widening_blanks(JsonView object) {
  std::vector<Problem> problems, told_elsewhere;
  const Field nodes = Field(object, told_elsewhere)["spec"]["nodes"];
  // With nothing else beside it, it does not say which nodes, and that is the better message.
  if (nodes.value().members().size() > 1)
    refuse_if_empty(nodes["matchLabels"].reporting_to(problems));
  for (const Field& term : nodes["nodeSelectorTerms"].items()) {
    if (term["matchExpressions"].value().items().empty() &&
        term["matchFields"].value().items().empty())
      continue;
    for (const char* list : {"matchExpressions", "matchFields"})
      refuse_if_empty(term[list].reporting_to(problems));
  }
  return problems;
}

}  // namespace nodemark
