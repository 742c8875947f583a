#include "formats/rules.h"

#include "base/text.h"
#include "formats/rule_parts.h"

namespace nodemark {

std::string to_string(const Problem& problem) {
  return problem.field.empty() ? problem.what : cat(problem.field, ": ", problem.what);
}

CompiledRule compile_rule(const RuleKind& kind, JsonView object) {
  CompiledRule compiled;
  const Field root(object, compiled.problems);
  const Field metadata = root["metadata"];
  const std::string_view name = metadata["name"].value().text();
  Atom source = cat(kind.kind, "/", name);
  if (kind.namespaced) {
    const Atom ns = read_object_name(metadata["namespace"]).value_or("default");
    source = cat(kind.kind, "/", ns, "/", name);
  }
  read_object_name(metadata["name"].required());

  // Labeler's CRD had no schema, so its objects may hold anything.
  const bool schemaless = kind.kind == kLabeler.kind;
  root.reporting_to(schemaless ? compiled.ignored : compiled.problems)
      .is_map_of({"apiVersion", "kind", "metadata", "spec", "status"});
  if (schemaless) {
    read_labeler(root["spec"], compiled);
  } else if (kind.kind == kNodeLabeler.kind) {
    read_node_labeler(root["spec"], compiled);
  } else {
    read_node_rule(root["spec"].required(), compiled.rule);
  }

  // Half a rule could select more nodes than the whole; this one selects none.
  if (!compiled.problems.empty()) compiled.rule = {.nodes = {.terms = std::vector<Term>()}};
  compiled.rule.source = source;
  if (const auto created = metadata["creationTimestamp"].value().time()) {
    compiled.rule.birth = {*created};
  }
  return compiled;
}

}  // namespace nodemark
