// NodeLabeler (kube-node-labeler) and Labeler (node-labeler-operator).
#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "formats/rule_parts.h"

namespace nodemark {
namespace {

using Action = MarkSpec::Action;

constexpr std::size_t kMostPatterns = 1000;

// Everything that NodeLabeler's schema has under `merge` and `overwrite`.
constexpr std::string_view kSectionFields[] = {
    "labels",     "annotations", "taints",   "unschedulable", "name",       "namespace",
    "finalizers", "podCIDR",     "podCIDRs", "providerID",    "externalID", "configSource"};

class OlderReader {
 public:
  OlderReader(CompiledRule& compiled, bool has_schema)
      : compiled_(compiled), has_schema_(has_schema) {
    compiled.rule.keep = true;
    compiled.rule.nodes.terms.emplace();
  }

  // A stored object has unknown fields only if its CRD had no schema to prune them.
  bool is_map_of(const Field& field, std::span<const std::string_view> known) const {
    return field.is_map() && (has_schema_ ? field : ignoring(field)).is_map_of(known);
  }
  bool is_map_of(const Field& field, Names known) const {
    return is_map_of(field, std::span(known));
  }

  std::vector<Term> read_terms(const Field& list) const {
    std::vector<Term> terms;
    for (const Field& entry : list.items()) {
      if (!is_map_of(entry, {"matchExpressions", "matchFields"})) continue;
      ignore(entry["matchFields"], "is ignored, as it always was; a NodeRule obeys it");
      Term& term = terms.emplace_back();
      for (const Field& expression : entry["matchExpressions"].items()) {
        if (auto read = read_expression(expression)) term.push_back(std::move(*read));
      }
    }
    return terms;
  }

  // One that does not compile matches no name, as in the original. If none does, the object can
  // select nothing and is invalid.
  std::vector<Pattern> read_patterns(const Field& list) const {
    std::vector<Pattern> patterns;
    std::vector<Problem> broken;
    for (const Field& item : list.items(kMostPatterns)) {
      if (!item.text()) continue;
      auto pattern = item.reporting_to(broken).parsed(compile_unanchored);
      if (pattern) patterns.push_back(std::move(*pattern));
    }
    std::ranges::move(
        broken, std::back_inserter(patterns.empty() ? compiled_.problems : compiled_.ignored));
    return patterns;
  }

  std::vector<MarkSpec> read_section(const Field& section, Action action) const {
    std::vector<MarkSpec> marks;
    if (!is_map_of(section, kSectionFields)) return marks;
    for (const std::string_view name : std::span(kSectionFields).subspan(4)) {
      ignore(section[name], "is ignored: only labels, annotations and taints are written");
    }
    for (const MarkKind kind : {MarkKind::kLabel, MarkKind::kAnnotation}) {
      for (const auto& [key, value] : section[cat(to_string(kind), "s")].members()) {
        value.accept(check_writable(kind, key));
        marks.push_back({action, kind, Template::literal(key), literal_value(value, kind)});
      }
    }
    for (const Field& taint : section["taints"].items()) {
      if (!is_map_of(taint, {"key", "value", "effect", "timeAdded"})) continue;
      ignore(taint["timeAdded"], "is ignored: it has no effect on eviction");
      const auto key = taint["key"].required().text();
      if (key) taint["key"].accept(check_writable(MarkKind::kTaint, *key));
      marks.push_back({action, MarkKind::kTaint, Template::literal(key.value_or("")),
                       literal_value(taint["value"], MarkKind::kTaint),
                       taint["effect"].required().parsed(parse_effect)});
    }
    return marks;
  }

  // Go clients write out empty fields, which ask for nothing.
  void ignore(const Field& field, std::string why) const {
    if (!field) return;
    const json::value& given = *field.value().value();
    if (given == false || given == "" || given == json::array()) return;
    ignoring(field).refuse(std::move(why));
  }

 private:
  Field ignoring(const Field& field) const { return field.reporting_to(compiled_.ignored); }

  static Template literal_value(const Field& field, MarkKind kind) {
    return Template::literal(read_value(field, kind).value_or(""));
  }

  static Result<Pattern> compile_unanchored(std::string_view expression) {
    if (Result<Pattern> alone = Pattern::compile(expression); !alone) return alone;
    if (Result<Pattern> wrapped = Pattern::compile(cat(".*(?:", expression, ").*"))) return wrapped;
    // A \Q that was left open has swallowed the bracket.
    return Pattern::compile(cat(".*(?:", expression, "\\E).*"));
  }

  std::optional<Requirement> read_expression(const Field& entry) const {
    if (!is_map_of(entry, {"key", "operator", "values"})) return std::nullopt;
    std::optional<FieldPath> path;
    if (const auto key = read_key(entry["key"].required(), MarkKind::kLabel)) {
      path = FieldPath::label(*key);
    }
    const Field name = entry["operator"].required();
    const auto op = name.one_of({"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"})
                        ? name.parsed(parse_operator)
                        : std::nullopt;
    return read_requirement(entry, path, op, Field::kAny);
  }

  CompiledRule& compiled_;
  bool has_schema_;
};

// `overwrite` beats `merge`. It knows a taint by its key alone, and its last entry for a key wins.
std::vector<MarkSpec> combine(std::vector<MarkSpec> overwrite, const std::vector<MarkSpec>& merge) {
  using Key = std::pair<MarkKind, Atom>;
  std::set<Key> merged;
  std::map<Key, const MarkSpec*> overwritten;
  for (const MarkSpec& mark : merge) merged.emplace(mark.kind, mark.key.start);
  for (const MarkSpec& mark : overwrite) overwritten[{mark.kind, mark.key.start}] = &mark;
  std::vector<MarkSpec> marks;
  for (MarkSpec& mark : overwrite) {
    const Key key{mark.kind, mark.key.start};
    if (overwritten[key] != &mark) continue;
    if (mark.kind != MarkKind::kTaint || merged.contains(key)) marks.push_back(mark);
    mark.action = Action::kRetaint;
    if (mark.kind == MarkKind::kTaint) marks.push_back(mark);
  }
  for (const MarkSpec& mark : merge) {
    if (!overwritten.contains({mark.kind, mark.key.start})) marks.push_back(mark);
  }
  return marks;
}

}  // namespace

void read_node_labeler(const Field& spec, CompiledRule& compiled) {
  const OlderReader reader(compiled, true);
  if (!reader.is_map_of(spec, {"nodeSelectorTerms", "nodeNamePatterns", "size", "dryRun", "merge",
                               "overwrite"})) {
    return;
  }
  Rule& rule = compiled.rule;
  rule.nodes.terms = reader.read_terms(spec["nodeSelectorTerms"]);
  rule.nodes.names = reader.read_patterns(spec["nodeNamePatterns"]);
  if (const std::int64_t size = spec["size"].integer().value_or(0); size > 0) {
    rule.pick = Pick{{size}};
  }
  rule.dry_run = spec["dryRun"].boolean().value_or(false);
  const std::vector<MarkSpec> merge = reader.read_section(spec["merge"], Action::kSetIfAbsent);
  rule.marks = combine(reader.read_section(spec["overwrite"], Action::kSet), merge);
  for (const char* section : {"merge", "overwrite"}) {
    reader.ignore(spec[section]["unschedulable"],
                  "is ignored, as it always was; a NodeRule has `cordon`");
  }
}

void read_labeler(const Field& spec, CompiledRule& compiled) {
  const OlderReader reader(compiled, false);
  if (!reader.is_map_of(spec, {"nodeSelectorTerms", "dryRun", "merge"})) return;
  Rule& rule = compiled.rule;
  rule.nodes.terms = reader.read_terms(spec["nodeSelectorTerms"]);
  rule.dry_run = spec["dryRun"].boolean().value_or(false);
  rule.marks = reader.read_section(spec["merge"], Action::kSetIfAbsent);
  rule.cordon = spec["merge"]["unschedulable"].boolean().value_or(false);
}

}  // namespace nodemark
