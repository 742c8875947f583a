#include <set>

#include "base/text.h"
#include "formats/rule_parts.h"
#include "model/keys.h"

namespace nodemark {
namespace {

using Action = MarkSpec::Action;

// A template is checked with one letter for each field: if that fails, so would any node's values.
std::optional<Template> read_template(const Field& field, std::optional<std::string_view> text,
                                      MarkKind kind,
                                      Result<> (*check)(MarkKind, std::string_view)) {
  if (!text) return std::nullopt;
  Result<Template> pattern = Template::parse(*text);
  if (!field.accept(pattern)) return std::nullopt;
  std::string sample = pattern->start.str();
  for (const Template::Part& part : pattern->parts) sample += cat("x", part.then);
  const Result<> valid = check(kind, sample);
  if (valid) return std::move(*pattern);
  field.refuse(cat(pattern->is_literal() ? "" : "with x for each $(...), ", valid.error().message));
  return std::nullopt;
}

Result<> check_writable_if_absent(MarkKind kind, std::string_view key) {
  return check_key(kind, key).and_then([&] { return check_not_reserved_if_absent(kind, key); });
}

std::vector<std::string_view> columns_of(const Table& table) {
  const std::set<std::string_view> columns = table.columns();
  return {columns.begin(), columns.end()};
}

class MarkReader {
 public:
  explicit MarkReader(Rule& rule) : rule_(rule) {}

  // A rule never sees its own marks, and with Remove they are all its own.
  void check_ownership(const Field& on_release) const {
    for_each_path(rule_, [&](const FieldPath& path) {
      const auto kind =
          path.field == FieldPath::Field::kLabel ? MarkKind::kLabel : MarkKind::kAnnotation;
      const auto sets_it = [&](const MarkSpec& mark) {
        return mark.action == Action::kSet && mark.kind == kind && mark.key.could_yield(path.key);
      };
      if ((kind == MarkKind::kLabel || path.field == FieldPath::Field::kAnnotation) &&
          std::ranges::any_of(rule_.marks, sets_it))
        on_release.refuse(cat("would take ", to_string(kind), " ", path.key,
                              " off at once, since the rule both reads and sets it; select the "
                              "nodes by something else, or use Revert"));
    });
  }

  void read_set(const Field& section, Action action) {
    if (!section.is_map_of({"labels", "annotations", "taints"})) return;
    for (const auto& [key, value] : section["labels"].members(kMostEntries)) {
      add(value, key, value, {action, MarkKind::kLabel});
    }
    for (const auto& [key, value] : section["annotations"].members(kMostEntries)) {
      add(value, key, value, {action, MarkKind::kAnnotation});
    }
    for (const Field& taint : section["taints"].items(kMostEntries)) {
      if (!taint.is_map_of({"key", "value", "effect"})) continue;
      const auto effect = taint["effect"].required().parsed(parse_effect);
      add(taint["key"], taint["key"].required().text(), taint["value"],
          {.action = action, .kind = MarkKind::kTaint, .effect = effect}, effect.has_value());
    }
  }

  void read_remove(const Field& section) {
    if (!section.is_map_of({"labels", "annotations", "taints"})) return;
    for (const Field& key : section["labels"].items(kMostEntries)) {
      add(key, key.text(), std::nullopt, {Action::kRemove, MarkKind::kLabel});
    }
    for (const Field& key : section["annotations"].items(kMostEntries)) {
      add(key, key.text(), std::nullopt, {Action::kRemove, MarkKind::kAnnotation});
    }
    for (const Field& taint : section["taints"].items(kMostEntries)) {
      if (!taint.is_map_of({"key", "effect"})) continue;
      const auto effect = taint["effect"].parsed(parse_effect);
      add(taint["key"], taint["key"].required().text(), std::nullopt,
          {.action = Action::kRemove, .kind = MarkKind::kTaint, .effect = effect},
          effect || !taint["effect"]);
    }
  }

 private:
  void add(const Field& at, std::optional<std::string_view> key_text,
           const std::optional<Field>& value_field, MarkSpec mark, bool effect_read = true) {
    const auto key = read_template(
        at, key_text, mark.kind,
        mark.action == Action::kSetIfAbsent ? check_writable_if_absent : check_writable);
    if (key) check_parts(at, *key);
    if (value_field) {
      const auto value = read_template(*value_field, value_field->text(), mark.kind, check_value);
      mark.value = value.value_or(Template());
      check_parts(*value_field, mark.value);
    }
    if (!key || !effect_read) return;
    mark.key = *key;
    check_privilege(at, mark);
    check_contradiction(at, mark);
    if (mark.kind == MarkKind::kAnnotation) count_annotation(at, mark);
    rule_.marks.push_back(std::move(mark));
  }

  void check_parts(const Field& at, const Template& pattern) {
    for (const auto& [path, then, filters] : pattern.parts) {
      const bool had_room = expressions_ <= kMostEntries;
      expressions_ += std::ranges::count_if(
          filters, [](const Filter& filter) { return filter.pattern.has_value(); });
      if (had_room && expressions_ > kMostEntries)
        at.refuse(cat("takes the rule past its ", kMostEntries, " uses of match and replace"));
      if (path.field != FieldPath::Field::kRow) continue;
      if (!rule_.table)
        return at.refuse(cat("reads ", to_string(path), ", but the rule has no table"));
      const auto has_it = [&key = path.key](const auto& row) { return row.second.contains(key); };
      if (std::ranges::any_of(rule_.table->rows, has_it)) continue;
      const std::vector<std::string_view> columns = columns_of(*rule_.table);
      at.refuse(cat("no row has the column ", quote(path.key),
                    columns.empty() ? "" : cat("; ", printable(suggest(path.key, columns)))));
    }
  }

  // What only some nodes' values would make privileged is left to the planner.
  static void check_privilege(const Field& at, const MarkSpec& mark) {
    if (mark.kind != MarkKind::kLabel || mark.action == Action::kRemove) return;
    if (mark.key.is_literal() && mark.value.is_literal()) return;
    if (!is_privileged_label(mark.key.start)) return;
    at.refuse(cat(quote(to_string(mark.key)), " grants trust, and a node chooses what $(...) ",
                  "reads: write its key and value without $(...)"));
  }

  void check_contradiction(const Field& at, const MarkSpec& mark) const {
    const auto overlaps = [&](std::optional<Effect> other) {
      return !mark.effect || !other || mark.effect == other;
    };
    const std::string key = quote(to_string(mark.key));
    if (rule_.gate && mark.kind == MarkKind::kTaint &&
        mark.key == Template::literal(rule_.gate->key) && overlaps(Effect::kNoSchedule)) {
      return at.refuse(cat(key, " is also the gate's taint; give it in one place"));
    }
    for (const MarkSpec& earlier : rule_.marks) {
      if (earlier.action == Action::kRemove || earlier.kind != mark.kind) continue;
      if (earlier.key != mark.key || !overlaps(earlier.effect)) continue;
      return at.refuse(cat(key, " is already under spec.",
                           earlier.action == Action::kSet ? "set" : "setIfAbsent",
                           "; give it in one place"));
    }
  }

  void count_annotation(const Field& at, const MarkSpec& mark) {
    const bool had_room = annotation_bytes_ <= kAnnotationBytes;
    annotation_bytes_ += mark.key.start.view().size() + mark.value.start.view().size();
    if (had_room && annotation_bytes_ > kAnnotationBytes) {
      at.refuse("takes the rule's annotations past the 256 KiB that a node may have");
    }
  }

  Rule& rule_;
  std::size_t annotation_bytes_ = 0, expressions_ = 0;
};

}  // namespace

void read_marks(const Field& spec, Rule& rule) {
  MarkReader reader(rule);
  reader.read_set(spec["set"], Action::kSet);
  reader.read_set(spec["setIfAbsent"], Action::kSetIfAbsent);
  reader.read_remove(spec["remove"]);
  if (rule.owns) reader.check_ownership(spec["onRelease"]);
}

}  // namespace nodemark
