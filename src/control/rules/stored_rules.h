// The rule objects that a cluster stores.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "control/rules/posted_status.h"
#include "fleet/status.h"
#include "formats/rules.h"
#include "kube/events.h"
#include "kube/watch.h"
#include "plan/rule_set.h"

namespace nodemark {

// Which object a rule is.
struct RuleAddress {
  const RuleKind* kind = nullptr;
  ObjectName id;

  // Absent for a source that names no object, such as a file's or a notice's.
  static std::optional<RuleAddress> of(const Atom& source);
  std::string path() const;
  kube::Subject subject(const Atom& uid) const;
};

struct StoredRule {
  RuleAddress address;
  Atom uid;
  std::int64_t generation = 0;
  CompiledRule compiled;
  std::optional<PostedStatus> posted;
  std::size_t spec_hash = 0;
  Atom reason, author;  // As `nodemark drain` or `cordon` recorded them.
  std::string version;  // Its resourceVersion when it was read.

  bool valid() const { return compiled.problems.empty(); }
  // What its status remembers of it as it now is, if anything.
  std::optional<RuleMemory> remembered(Time now) const;
};

kube::Collection rule_collection(const RuleKind& kind);

// "default", "kube-system" and `own`.
std::vector<std::string> default_nodelabeler_namespaces(const std::string& own);

// A NodeLabeler outside `namespaces` is invalid, for that reason.
StoredRule read_stored_rule(const RuleKind& kind, JsonView object,
                            std::span<const std::string> namespaces);
// Equal for objects whose specs are, `paused` aside: a pause is no edit.
std::size_t hash_of_spec(JsonView object);

class StoredRules {
 public:
  std::vector<StoredRule> rules;
  std::vector<const RuleKind*> kinds;  // Those that were listed.

  // Takes a NodeLabeler from any namespace once a controller has accepted it, since a command
  // cannot know the controller's flags.
  void add(const RuleKind& kind, JsonView object, const std::string& own_namespace);
  const StoredRule* find(const Atom& source) const;
  std::vector<Rule> valid_rules() const;
  // The sources of the listed kinds that the nodes' ledgers name and that no longer exist.
  Releases deleted(std::span<const Node> nodes) const;
  // What a controller would act on.
  RuleSet rule_set(std::span<const Node> nodes) const;
  FleetMemory remembered(Time now) const;

 private:
  std::unordered_map<Atom, std::size_t> index_;  // Of `rules`, by source.
};

// For a command that runs once. Passes over a kind whose CRD is missing, and an older kind that
// the user may not list.
Task<kube::Reply<StoredRules>> list_stored_rules(kube::Api& api);

}  // namespace nodemark
