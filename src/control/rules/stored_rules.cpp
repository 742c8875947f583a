#include "control/rules/stored_rules.h"

#include <algorithm>

#include "base/text.h"
#include "model/keys.h"
#include "model/ledger.h"
#include "net/url.h"

namespace nodemark {

namespace {

// The server notes when each writer last changed the object. That may be later than the last edit
// of its spec, which only makes fewer nodes count as joining.
Birth last_edit(JsonView metadata, const Birth& birth) {
  const auto version =
      static_cast<std::uint64_t>(parse_integer(metadata["resourceVersion"].text()).value_or(0));
  if (metadata["generation"].integer() == 1) return {birth.time, version};
  std::optional<Time> latest;
  for (const JsonView entry : metadata["managedFields"].items()) {
    if (!entry["subresource"]) latest = std::max(latest, entry["time"].time());
  }
  return {latest.value_or(Time::max()), version};
}

}  // namespace

std::optional<RuleAddress> RuleAddress::of(const Atom& source) {
  const std::vector<std::string_view> parts = split(source, '/');
  for (const RuleKind* kind : kRuleKinds) {
    if (parts.front() != kind->kind || parts.size() != (kind->namespaced ? 3U : 2U)) continue;
    return RuleAddress{kind, {kind->namespaced ? parts[1] : "", parts.back()}};
  }
  return std::nullopt;
}

std::string RuleAddress::path() const {
  return cat("/apis/", kind->api_version(),
             kind->namespaced ? cat("/namespaces/", net::percent_encode(id.ns)) : "", "/",
             kind->plural, "/", net::percent_encode(id.name));
}

kube::Subject RuleAddress::subject(const Atom& uid) const {
  return {kind->api_version(), std::string(kind->kind), id.ns.str(), id.name.str(), uid.str()};
}

kube::Collection rule_collection(const RuleKind& kind) {
  return {.path = cat("/apis/", kind.api_version(), "/", kind.plural), .protobuf = false};
}

std::vector<std::string> default_nodelabeler_namespaces(const std::string& own) {
  std::vector<std::string> namespaces{"default", "kube-system"};
  if (std::ranges::count(namespaces, own) == 0) namespaces.push_back(own);
  return namespaces;
}

std::size_t hash_of_spec(JsonView object) {
  json::value spec = object["spec"] ? *object["spec"].value() : json::value();
  if (spec.is_object()) spec.get_object().erase("paused");
  return std::hash<json::value>()(spec);
}

std::optional<RuleMemory> StoredRule::remembered(Time now) const {
  if (!posted || posted->generation != generation) return std::nullopt;
  RuleMemory memory = posted->memory;
  memory.edited = compiled.rule.edited;
  if (memory.hold && memory.hold->stranded_at) memory.hold->stranded_at = now;
  return memory;
}

StoredRule read_stored_rule(const RuleKind& kind, JsonView object,
                            std::span<const std::string> namespaces) {
  const JsonView metadata = object["metadata"];
  StoredRule stored{{&kind, {metadata["namespace"].text(), metadata["name"].text()}},
                    metadata["uid"].text(),
                    metadata["generation"].integer().value_or(0),
                    compile_rule(kind, object),
                    read_posted_status(object),
                    hash_of_spec(object),
                    metadata["annotations"][kReasonAnnotation].text(),
                    metadata["annotations"][kAuthorAnnotation].text(),
                    metadata["resourceVersion"].string()};
  stored.compiled.rule.edited = last_edit(metadata, stored.compiled.rule.birth);
  if (kind.namespaced && std::ranges::count(namespaces, stored.address.id.ns.view()) == 0) {
    stored.compiled.problems = {
        {"metadata.namespace",
         cat("a NodeLabeler acts on every node, so it is read only from ", join(namespaces, ", "),
             "; move it, or add ", stored.address.id.ns, " to --nodelabeler-namespaces")}};
  }
  return stored;
}

void StoredRules::add(const RuleKind& kind, JsonView object, const std::string& own_namespace) {
  std::vector<std::string> namespaces = default_nodelabeler_namespaces(own_namespace);
  const std::optional<PostedStatus> posted = read_posted_status(object);
  if (posted && posted->status.reason != RuleStatus::Reason::kInvalid) {
    namespaces.push_back(object["metadata"]["namespace"].string());
  }
  rules.push_back(read_stored_rule(kind, object, namespaces));
  index_[rules.back().compiled.rule.source] = rules.size() - 1;
}

const StoredRule* StoredRules::find(const Atom& source) const {
  const auto found = index_.find(source);
  const bool there = found != index_.end() && found->second < rules.size() &&
                     rules[found->second].compiled.rule.source == source;
  return there ? &rules[found->second] : nullptr;
}

FleetMemory StoredRules::remembered(Time now) const {
  FleetMemory memory;
  for (const StoredRule& stored : rules) {
    if (auto one = stored.remembered(now)) memory[stored.compiled.rule.source] = std::move(*one);
  }
  return memory;
}

std::vector<Rule> StoredRules::valid_rules() const {
  std::vector<Rule> valid;
  for (const StoredRule& stored : rules) {
    if (stored.valid()) valid.push_back(stored.compiled.rule);
  }
  return valid;
}

Releases StoredRules::deleted(std::span<const Node> nodes) const {
  Releases releases{ledger_sources(nodes)};
  std::erase_if(releases.sources, [&](const Atom& source) {
    const std::optional<RuleAddress> address = RuleAddress::of(source);
    return !address || std::ranges::count(kinds, address->kind) == 0 || find(source) != nullptr;
  });
  return releases;
}

RuleSet StoredRules::rule_set(std::span<const Node> nodes) const {
  return RuleSet(valid_rules(), deleted(nodes));
}

Task<kube::Reply<StoredRules>> list_stored_rules(kube::Api& api) {
  StoredRules stored;
  for (const RuleKind* kind : kRuleKinds) {
    const std::size_t before = stored.rules.size();
    const std::function<void()> restart = [&] { stored.rules.resize(before); };
    const kube::ObjectHandler each = [&](std::string_view text) -> Result<> {
      const Result<json::value> object = parse_json(text);
      if (!object) return pass_on(object);
      stored.add(*kind, *object, api.default_namespace());
      return {};
    };
    const kube::Collection collection = rule_collection(*kind);
    const kube::Reply<std::string> listed = co_await kube::list(api, collection, each, restart);
    if (listed) {
      stored.kinds.push_back(kind);
    } else if (listed.error().code != 404 && (listed.error().code != 403 || kind == &kNodeRule)) {
      co_return pass_on(listed);
    }
  }
  co_return stored;
}

}  // namespace nodemark
