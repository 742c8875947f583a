#include "formats/write_rule.h"

#include "base/text.h"

namespace nodemark {
namespace {

using Action = MarkSpec::Action;

json::array& list_in(json::object& parent, std::string_view name) {
  return parent.emplace(name, json::array()).first->value().get_array();
}

json::object write_term(const Term& term) {
  json::object written;
  for (const Requirement& test : term) {
    const bool on_label = test.path.field == FieldPath::Field::kLabel;
    json::object entry{{"key", on_label ? test.path.key.str() : to_string(test.path)},
                       {"operator", to_string(test.op)}};
    for (const Atom& value : test.values) list_in(entry, "values").emplace_back(value.view());
    list_in(written, on_label ? "matchExpressions" : "matchFields").push_back(std::move(entry));
  }
  return written;
}

json::object write_nodes(const Rule& rule) {
  json::object nodes;
  for (const auto& [key, value] : rule.nodes.labels) {
    object_at(nodes, "matchLabels")[key.view()] = value.view();
  }
  if (rule.nodes.terms) {
    json::array& terms = list_in(nodes, "nodeSelectorTerms");
    for (const Term& term : *rule.nodes.terms) terms.push_back(write_term(term));
    if (terms.empty()) terms.push_back(json::object());
  }
  for (const Pattern& name : rule.nodes.names) {
    list_in(nodes, "namePatterns").emplace_back(name.expression());
  }
  if (nodes.empty()) nodes["all"] = true;
  if (rule.pick) object_at(nodes, "pick")["count"] = rule.pick->count.number;
  return nodes;
}

void write_mark(const MarkSpec& mark, json::object& spec) {
  const bool removes = mark.action == Action::kRemove;
  json::object& section = object_at(spec, removes                       ? "remove"
                                          : mark.action == Action::kSet ? "set"
                                                                        : "setIfAbsent");
  const std::string plural = cat(to_string(mark.kind), "s");
  const std::string key = to_string(mark.key), value = to_string(mark.value);
  if (mark.kind == MarkKind::kTaint) {
    json::object taint{{"key", key}};
    if (!value.empty()) taint["value"] = value;
    if (mark.effect) taint["effect"] = to_string(*mark.effect);
    list_in(section, plural).push_back(std::move(taint));
  } else if (removes) {
    list_in(section, plural).emplace_back(key);
  } else {
    object_at(section, plural)[key] = value;
  }
}

}  // namespace

json::object write_node_rule(std::string_view name, const Rule& rule) {
  json::object spec{{"nodes", write_nodes(rule)}};
  const When when = rule.when.value_or(When());
  for (const TaintTest& test : when.taints) {
    list_in(object_at(spec, "when"), "taints").push_back(json::object{{"key", test.key.view()}});
  }
  for (const MarkSpec& mark : rule.marks) write_mark(mark, spec);
  if (rule.cordon) spec["cordon"] = true;
  if (rule.priority != 0) spec["priority"] = rule.priority;
  if (rule.keep || rule.owns) spec["onRelease"] = rule.keep ? "Keep" : "Remove";
  if (rule.dry_run) spec["dryRun"] = true;
  return {{"apiVersion", kNodeRule.api_version()},
          {"kind", kNodeRule.kind},
          {"metadata", json::object{{"name", name}}},
          {"spec", std::move(spec)}};
}

}  // namespace nodemark
